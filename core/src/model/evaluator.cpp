#include "core/src/model/evaluator.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>

#include "layers/internal/losses.hpp"

namespace matchstick::detail {

Index rows_scored_at_once(const Architecture& architecture, Device device) {
  const Index widest = std::ranges::max(architecture.graph.widths);
  const Index most_on_cpu = std::clamp<Index>((Index{1} << 20) / widest / 256, 1, 16) * 256;
  return std::clamp<Index>((Index{1} << 23) / widest, 1, device.is_cuda() ? 1 << 15 : most_on_cpu);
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

LossSums::LossSums(Device device, Index max_rows, Index members)
    : rows_(device, Scalar::float64, members, max_rows),
      totals_(device, Scalar::float64, members, 1) {}

std::vector<double> LossSums::take(Stream& stream) {
  std::vector<double> totals(totals_.view().rows);
  move_totals(stream, totals_.view());
  transfer(stream, {totals.data(), std::ssize(totals), 1}, totals_.view());
  stream.synchronize();
  return totals;
}

void LossSums::move_totals(Stream& stream, View totals) {
  ops::sum(stream, totals, rows_.view());
  ops::fill(stream, rows_.view(), 0);
}

Evaluator::Evaluator(Parameters& parameters, const Preprocessor& preprocessor)
    : architecture_(parameters.architecture()),
      preprocessor_(preprocessor),
      max_rows_(rows_scored_at_once(architecture_, parameters.flat().device)),
      outputs_(parameters.flat().device, Scalar::float32, max_rows_, architecture_.outputs()),
      losses_(parameters.flat().device, max_rows_) {
  if (parameters.flat().device.is_cuda() || needs_whole_batch(architecture_.graph) != nullptr) {
    inputs_ = network_.emplace(parameters, Network::Options{max_rows_}).make_inputs(max_rows_);
  } else {
    fused_.emplace(parameters);
  }
}

ConstView Evaluator::run_one(Stream& stream, ConstView member, ConstView inputs, View results,
                             bool for_loss) {
  const View outputs = outputs_.view().slice_rows(0, results.rows);
  if (fused_) {
    fused_->run(stream, member, inputs, results, for_loss ? outputs : View());
    return outputs;
  }
  const Batch batch{inputs};
  network_->use_parameters(member);
  network_->forward(stream, batch);
  ops::copy(stream, outputs, network_->outputs(stream, batch));
  transfer(stream, results, outputs);
  return network_->before_loss(batch);
}

void Evaluator::run_all(Stream& stream, ConstView members, ConstView inputs, View results) {
  scratch_.resize(results.size());
  const std::span mean(static_cast<float*>(results.data), scratch_.size());
  std::ranges::fill(mean, 0.0F);
  for (Index member = 0; member < members.rows; ++member) {
    run_one(stream, members.slice_rows(member, 1), inputs,
            {scratch_.data(), results.rows, results.columns});
    stream.synchronize();
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] += scratch_[i] / static_cast<float>(members.rows);
    }
  }
}

ConstView Evaluator::before_loss(Stream& stream, ConstView mean) {
  // A cross-entropy takes logits, so it gets those that would give the mean probabilities.
  const LossTraits& loss = traits_of(architecture_.loss);
  const bool logits = !loss.head.empty();
  const bool binary = loss.targets == LossTargets::labels;
  const std::span values(static_cast<const float*>(mean.data), scratch_.size());
  std::ranges::transform(values, scratch_.begin(), [&](float p) {
    return logits ? std::log(std::max(p, FLT_MIN) / (binary ? std::max(1 - p, 0x1p-25F) : 1)) : p;
  });
  const View on_device = outputs_.view().slice_rows(0, mean.rows);
  transfer(stream, on_device, {scratch_.data(), mean.rows, mean.columns});
  return on_device;
}

void Evaluator::run_into(View results, Stream& stream, ConstView members, const EncodedRows& data,
                         LossFunction* loss) {
  for (Index first = 0; first < results.rows; first += max_rows_) {
    const Index rows = std::min(max_rows_, results.rows - first);
    const auto part = [&](ConstView all) {
      return all.empty() ? all : all.slice_rows(first, rows);
    };
    ConstView inputs = part(data.inputs);
    if (data.one_hot != nullptr) {
      expanded_.resize(rows * data.one_hot->width);
      const View expanded(expanded_.data(), rows, data.one_hot->width);
      data.one_hot->expand(expanded, inputs);
      inputs = expanded;
    }
    if (network_) {
      const View padded = inputs_.view.slice_rows(0, rows);
      transfer(stream, padded, inputs);
      inputs = padded;
    }
    const View out = results.slice_rows(first, rows);
    const bool for_loss = !data.targets.empty();
    ConstView loss_inputs;
    if (members.rows == 1) {
      loss_inputs = run_one(stream, members, inputs, out, for_loss);
    } else {
      run_all(stream, members, inputs, out);
      if (for_loss) loss_inputs = before_loss(stream, out);
    }
    if (!for_loss) continue;
    (*loss)(stream, {.outputs = loss_inputs,
                     .targets = targets_.put(stream, part(data.targets)),
                     .row_losses = losses_.rows().slice_rows(0, rows),
                     .weights = weights_.put(stream, part(data.weights))});
  }
  stream.synchronize();
}

Predictions Evaluator::run(Stream& stream, ConstView members, const EncodedRows& data,
                           const Spec* loss) {
  if (loss == nullptr) loss = &architecture_.loss;
  Buffer results({}, Scalar::float32, data.inputs.rows, architecture_.outputs());
  std::optional<LossFunction> function;
  if (!data.targets.empty()) function.emplace(*loss, outputs_.view());
  run_into(results.view(), stream, members, data, function ? &*function : nullptr);
  return {std::move(results), preprocessor_, decision_threshold(*loss)};
}

Predictions Evaluator::predict(Stream& stream, ConstView members, ConstView inputs, View results) {
  run_into(results, stream, members, {inputs}, nullptr);
  return {results, preprocessor_, decision_threshold(architecture_.loss)};
}

Scores Evaluator::score(Stream& stream, ConstView members, const Dataset& dataset,
                        ScoreDetail detail, const Spec* loss) {
  Scores scores = scores_of(run(stream, members, rows_of(dataset), loss), dataset.truth, detail);
  scores.loss = losses_.take(stream)[0] / static_cast<double>(dataset.rows());
  dataset.inputs.check_unchanged();
  return scores;
}

}  // namespace matchstick::detail
