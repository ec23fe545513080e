#include "core/src/model/sampling.hpp"

#include <algorithm>
#include <matchstick/kernels/detail/rounding.hpp>
#include <random>

#include "kernels/internal/batches.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {
namespace {

Buffer moved_to(Stream& stream, Device device, Buffer values) {
  const ConstView from = values.view();
  if (from.device == device) return values;
  Buffer copy(device, from.scalar, from.rows, from.columns);
  transfer(stream, copy.view(), from);
  stream.synchronize();
  return copy;
}

/// Copies some rows of a dataset's matrix, on the device where it lies.
Buffer gathered(Stream& stream, const Values& values, std::span<const Index> rows,
                const OneHotLayout* one_hot = nullptr) {
  const ConstView all = values.view();
  Buffer order({}, Scalar::int32, std::ssize(rows), 1);
  std::ranges::transform(rows, static_cast<std::int32_t*>(order.view().data),
                         [](Index row) { return static_cast<std::int32_t>(row); });
  order = moved_to(stream, all.device, std::move(order));
  Buffer some(all.device, all.scalar, std::ssize(rows),
              one_hot != nullptr ? one_hot->width : all.columns);
  if (one_hot != nullptr) {
    one_hot->expand(some.view(), all, order.view());
  } else {
    Stream host(Device::cpu(), Threads{1});
    Stream& nearest = all.device.is_cuda() ? stream : host;
    gather_rows(nearest, some.view(), all, order.view());
    nearest.synchronize();
  }
  values.check_unchanged();
  return some;
}

void append_weights(std::vector<double>& weights, Stream& stream, const Dataset& data,
                    std::span<const Index> rows) {
  if (data.weights.view().empty()) return weights.resize(weights.size() + rows.size(), 1);
  const Buffer some = moved_to(stream, {}, gathered(stream, data.weights, rows));
  const auto* first = static_cast<const float*>(some.view().data);
  weights.insert(weights.end(), first, first + rows.size());
}

}  // namespace

RowSource source_of(const Preprocessor& preprocessor, const Table& table) {
  return {table.rows,
          [&](std::span<const Index> rows) {
            return preprocessor.encode_inputs(table, rows, Threads{1});
          },
          [&](Index row) { return table.place(row); }};
}

RowSource source_of(Stream& stream, const Dataset& data) {
  return {data.rows(), [&](std::span<const Index> rows) {
            return moved_to(stream, {}, gathered(stream, data.inputs, rows, data.one_hot.get()));
          }};
}

std::vector<Index> choose_rows(Index rows, Index most) {
  const Index count = std::min(rows, most);
  std::minstd_rand random(static_cast<std::uint32_t>(rows));
  std::vector<Index> chosen(count);
  for (Index i = 0; i < count; ++i) {
    const Index first = i * rows / count;
    chosen[i] = first + static_cast<Index>(random()) % ((i + 1) * rows / count - first);
  }
  return chosen;
}

void for_each_block(std::span<const Index> rows, Index width,
                    const std::function<void(std::span<const Index>)>& visit) {
  const Index block = divide_up(Index{1} << 20, width);
  for (Index first = 0; first < std::ssize(rows); first += block) {
    visit(rows.subspan(first, std::min(block, std::ssize(rows) - first)));
  }
}

Index total_rows(std::span<const SamplePart> parts) {
  Index rows = 0;
  for (const SamplePart& part : parts) rows += part.rows.rows();
  return rows;
}

Sample predict_sample(std::span<const SamplePart> parts, Index most,
                      const std::function<void(ConstView)>& visit) {
  const Networks& any = parts[0].networks;
  const Index all = total_rows(parts);
  const Index targets = std::ssize(any.preprocessor.targets);
  const auto share_of = [&](const SamplePart& part) {
    return divide_up(part.rows.rows() * std::min(most, all), all);
  };
  Index count = 0;
  for (const SamplePart& part : parts) count += share_of(part);

  Buffer outputs({}, Scalar::float32, count, any.architecture.outputs());
  std::vector<double> truth;
  std::vector<double> weights;
  for (const SamplePart& part : parts) {
    const Dataset& data = part.rows;
    const auto predict = [&](std::span<const Index> rows) {
      Buffer inputs = gathered(any.stream, data.inputs, rows, data.one_hot.get());
      any.evaluator.predict(any.stream, part.networks.weights, inputs.view(),
                            outputs.view().slice_rows(std::ssize(weights), std::ssize(rows)));
      append_weights(weights, any.stream, data, rows);
      for (const Index row : rows) {
        const auto first = data.truth.begin() + row * targets;
        truth.insert(truth.end(), first, first + targets);
      }
      if (visit) visit(moved_to(any.stream, {}, std::move(inputs)).view());
    };
    for_each_block(choose_rows(data.rows(), share_of(part)), any.architecture.inputs(), predict);
  }
  return {{std::move(outputs), any.preprocessor, decision_threshold(any.architecture.loss)},
          std::move(truth),
          std::move(weights)};
}

}  // namespace matchstick::detail
