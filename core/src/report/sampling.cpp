#include "core/src/report/sampling.hpp"

#include <algorithm>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/batches.hpp"

namespace matchstick::detail {
namespace {

using Order = std::vector<std::int32_t>;

constexpr RandomKey random_key{.seed = 1, .sequence = split_sequence + 1};

/// Returns how many rows the report may predict in all, with an ensemble of `members` networks.
Index row_budget(const ReportInput& run, Index members) {
  const Index products_per_row = run.members.columns * members;
  const Index inputs = run.architecture.inputs();
  const Index outputs = run.architecture.outputs() * members;
  if (run.stream.device().is_cuda()) {
    // Inputs are copied within the device, while outputs cross to the host.
    return std::min({(Index{1} << 35) / products_per_row, (Index{1} << 26) / inputs,
                     (Index{1} << 20) / outputs, Index{1} << 16});
  }
  // Training a row takes three times the arithmetic of predicting it, so this adds 3%.
  const Summary& summary = run.summary;
  const Index share = summary.train.rows * summary.epochs / 10 * run.members.rows / members;
  const Index negligible = std::min((Index{1} << 26) / products_per_row, Index{1} << 11);
  return std::min({std::max(share, negligible), (Index{1} << 23) / outputs, Index{1} << 17});
}

/// Limits the rows that are gathered at once, since they may have to be copied to a GPU.
Index largest_sample(const ReportInput& run) {
  return std::clamp<Index>((Index{1} << 20) / run.architecture.inputs(), 1, 4000);
}

Order permutation(Stream& host, Index count, Index round) {
  Order order(count);
  random_permutation(host, {order.data(), count, 1}, random_key, round);
  return order;
}

/// Picks a random row from each of `count` equal ranges. Rows repeat if there are fewer than that.
Order choose_rows(Stream& host, Index rows, Index count) {
  Order chosen = permutation(host, count, 0);
  for (Index i = 0; i < count; ++i) {
    const Index first = i * rows / count;
    chosen[i] =
        static_cast<std::int32_t>(first + chosen[i] * ((i + 1) * rows / count - first) / count);
  }
  return chosen;
}

Buffer on_device(Stream& stream, ConstView values) {
  Buffer copy(stream.device(), values.scalar, values.rows, values.columns);
  transfer(stream, copy.view(), values);
  stream.synchronize();
  return copy;
}

/// Copies the inputs of these rows to the run's device.
Buffer gather(const ReportInput& run, Stream& host, const Order& rows) {
  const ConstView all = run.data.inputs.view();
  const bool on_run_device = all.device == run.stream.device();
  Stream& stream = on_run_device ? run.stream : host;
  const Buffer order = on_device(stream, {rows.data(), std::ssize(rows), 1});
  Buffer some(all.device, all.scalar, std::ssize(rows), run.architecture.inputs());
  if (run.data.one_hot) {
    run.data.one_hot->expand(some.view(), all, order.view());
  } else {
    gather_rows(stream, some.view(), all, order.view());
  }
  stream.synchronize();
  run.data.inputs.check_unchanged();
  return on_run_device ? std::move(some) : on_device(run.stream, some.view());
}

std::vector<double> truth_of(const Dataset& data, const Order& rows) {
  const Index width = std::ssize(data.truth) / data.rows();
  std::vector<double> truth;
  for (const Index row : rows) {
    const auto first = data.truth.begin() + row * width;
    truth.insert(truth.end(), first, first + width);
  }
  return truth;
}

/// Returns the error that importance is measured by, for the predictions from row `first` on.
double error_of(const Predictions& predictions, Index first, std::span<const double> truth) {
  const Preprocessor& preprocessor = predictions.preprocessor();
  const Index width = std::ssize(preprocessor.targets);
  double total = 0;
  for (Index i = 0; i < std::ssize(truth); ++i) {
    const Index row = first + i / width;
    if (preprocessor.task == Task::classification) {
      total += 1 - predictions(row, static_cast<Index>(truth[i]));
      continue;
    }
    const double error = (predictions.estimate(row, i % width) - truth[i]) *
                         (width > 1 ? preprocessor.targets[i % width].scale : 1);
    total += preprocessor.task == Task::regression ? error * error : std::abs(error);
  }
  const double mean = total / static_cast<double>(truth.size());
  return preprocessor.task == Task::regression ? std::sqrt(mean) : mean;
}

/// Makes at most `max_groups` groups. It prefers a size that divides the columns evenly, so that
/// the groups of an image are its lines.
std::vector<Importance::Group> group_columns(Index columns, Index max_groups) {
  const Index min_size = divide_up(columns, max_groups);
  Index size = min_size;
  while (columns % size != 0 && size <= min_size + min_size / 4) ++size;
  if (size > min_size + min_size / 4) size = min_size;
  std::vector<Importance::Group> groups;
  for (Index first = 0; first < columns; first += size) {
    groups.push_back({first, std::min(size, columns - first)});
  }
  return groups;
}

/// Returns the error with nothing shuffled, and then with each range of the encoded inputs
/// shuffled. Range i is from `bounds[i]` up to `bounds[i + 1]`.
std::vector<double> errors_of(const ReportInput& run, ConstView members, Index count,
                              std::span<const Index> bounds) {
  Stream host(Device::cpu(), Threads{1});
  const Order rows = choose_rows(host, run.data.rows(), count);
  Order others = permutation(host, count, 1);
  for (std::int32_t& other : others) other = rows[other];
  const Buffer plain = gather(run, host, rows);
  const Buffer shuffled = gather(run, host, others);
  const std::vector<double> truth = truth_of(run.data, rows);

  const Index trials = std::ssize(bounds);
  const Device device = run.stream.device();
  const Index at_once =
      std::clamp<Index>(rows_scored_at_once(run.architecture, device) / count, 1, trials);
  Buffer batch(device, Scalar::float32, at_once * count, run.architecture.inputs());
  std::vector<double> errors;
  for (Index first = 0; first < trials; first += at_once) {
    const Index end = std::min(first + at_once, trials);
    for (Index trial = first; trial < end; ++trial) {
      const View slot = batch.view().slice_rows((trial - first) * count, count);
      transfer(run.stream, slot, plain.view());
      if (trial == 0) continue;
      const Index start = bounds[trial - 1];
      transfer(run.stream, slot.slice_columns(start, bounds[trial] - start),
               shuffled.view().slice_columns(start, bounds[trial] - start));
    }
    const Predictions predictions = run.evaluator.predict(
        run.stream, members, batch.view().slice_rows(0, (end - first) * count));
    for (Index row = 0; row < predictions.rows(); row += count) {
      errors.push_back(error_of(predictions, row, truth));
    }
  }
  return errors;
}

}  // namespace

Sample predict_sample(const ReportInput& run) {
  constexpr Index min_rows = 200;
  const Index budget = std::max(row_budget(run, run.members.rows) / 2, min_rows);
  Stream host(Device::cpu(), Threads{1});
  const Order rows =
      choose_rows(host, run.data.rows(), std::min({run.data.rows(), budget, largest_sample(run)}));
  return {run.evaluator.predict(run.stream, run.members, gather(run, host, rows).view()),
          truth_of(run.data, rows)};
}

Importance measure_importance(const ReportInput& run) {
  constexpr Index max_members = 8;
  constexpr Index max_shuffles = 5;
  constexpr Index min_rows = 50;
  const std::vector<Input>& inputs = run.preprocessor.inputs;
  const Index columns = std::ssize(inputs);
  const Index rows = run.data.rows();
  Importance result{.members = std::min(run.members.rows, max_members)};
  const Index budget = row_budget(run, result.members);
  // Named columns are worth measuring one by one, unlike the numbered ones of a wide array.
  const Index wanted = run.preprocessor.has_header && columns <= 256 ? 256
                       : columns <= 64                               ? 64
                                                                     : 32;
  const Index max_groups = std::min(wanted, budget / std::min(rows, min_rows) - 1);
  if (std::min(rows, largest_sample(run)) < 2 || max_groups < std::min<Index>(columns, 2)) {
    return result;
  }

  result.groups = group_columns(columns, max_groups);
  const Index room = std::min(budget / (std::ssize(result.groups) + 1), largest_sample(run));
  result.rows = std::min(room, rows);
  result.shuffles = std::min(room / result.rows, max_shuffles);
  std::vector<Index> bounds{0};
  for (const Importance::Group& group : result.groups) {
    bounds.push_back(bounds.back());
    for (Index i = 0; i < group.count; ++i) bounds.back() += inputs[group.first + i].width();
  }
  const std::vector<double> errors = errors_of(run, run.members.slice_rows(0, result.members),
                                               result.rows * result.shuffles, bounds);
  for (std::size_t i = 0; i < result.groups.size(); ++i) {
    const double error_increase = errors[i + 1] - errors[0];
    result.groups[i].error_increase = std::isnan(error_increase) ? INFINITY : error_increase;
  }
  std::sort(result.groups.begin(), result.groups.end(), [](const auto& a, const auto& b) {
    return a.error_increase != b.error_increase ? a.error_increase > b.error_increase
                                                : a.first < b.first;
  });
  return result;
}

}  // namespace matchstick::detail
