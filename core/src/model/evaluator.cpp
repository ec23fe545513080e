#include "core/src/model/evaluator.hpp"

#include <algorithm>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>

namespace matchstick::detail {
Index rows_scored_at_once(const Architecture& architecture, Device device) {
  const Index widest = std::ranges::max(architecture.widths);
  return std::clamp<Index>((Index{1} << 23) / widest, 1, device.is_cuda() ? 1 << 15 : 256);
}

ConstView Staging::put(Stream& stream, ConstView rows) {
  if (rows.empty() || rows.device == stream.device()) return rows;
  if (buffer_.view().rows < rows.rows) {
    stream.synchronize();
    buffer_ = Buffer(stream.device(), rows.scalar, rows.rows, rows.columns);
  }
  const View copy = buffer_.view().slice_rows(0, rows.rows);
  transfer(stream, copy, rows);
  return copy;
}

LossSum::LossSum(Device device, Index most_rows)
    : rows_(device, Scalar::float64, most_rows, 1), total_(device, Scalar::float64, 1, 1) {}

double LossSum::take(Stream& stream) {
  double total = 0;
  ops::sum(stream, total_.view(), rows_.view());
  ops::fill(stream, rows_.view(), 0);
  transfer(stream, {&total, 1, 1}, total_.view());
  stream.synchronize();
  return total;
}

Evaluator::Evaluator(Parameters& parameters, const Preprocessor& preprocessor)
    : architecture_(parameters.architecture()),
      preprocessor_(preprocessor),
      most_rows_(rows_scored_at_once(architecture_, parameters.flat().device)),
      network_(parameters, {.most_rows = most_rows_}),
      inputs_(network_.make_inputs(most_rows_)),
      outputs_(parameters.flat().device, Scalar::float32, most_rows_, architecture_.outputs()),
      losses_(parameters.flat().device, most_rows_) {}

Predictions Evaluator::run(Stream& stream, const Rows& data) {
  const ConstView& inputs = data.inputs;
  Buffer results({}, Scalar::float32, inputs.rows, architecture_.outputs());
  for (Index first = 0; first < inputs.rows; first += most_rows_) {
    const Index rows = std::min(most_rows_, inputs.rows - first);
    const View slot = inputs_.view.slice_rows(0, rows);
    transfer(stream, slot, inputs.slice_rows(first, rows));
    const auto part = [&](ConstView all) {
      return all.empty() ? all : all.slice_rows(first, rows);
    };
    const Batch batch{.inputs = slot,
                      .targets = targets_.put(stream, part(data.targets)),
                      .weights = weights_.put(stream, part(data.weights))};
    network_.forward(stream, batch);
    if (!batch.targets.empty()) network_.loss(stream, batch, losses_.rows());
    const View outputs = outputs_.view().slice_rows(0, rows);
    ops::copy(stream, outputs, network_.outputs(stream, batch));
    transfer(stream, results.view().slice_rows(first, rows), outputs);
  }
  stream.synchronize();
  return {std::move(results), preprocessor_, architecture_};
}

Scores Evaluator::score(Stream& stream, const Dataset& dataset, Detail detail) {
  Scores scores = scores_of(run(stream, rows_of(dataset)), dataset.truth, detail);
  scores.loss = losses_.take(stream) / static_cast<double>(dataset.rows());
  dataset.inputs.check_unchanged();
  return scores;
}

}  // namespace matchstick::detail
