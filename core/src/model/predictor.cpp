#include "core/src/model/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/model/input_gradients.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

[[noreturn]] void reject_overflow(const std::string& place) {
  reject("{}: the values are so large that the network overflows", place);
}

Explanation explain_or_reject(const Explainer& explainer, const RowSource& source,
                              std::span<const Index> rows, Index walks) {
  Explanation explanation = explainer.explain(source, rows, walks);
  const std::vector<double>& shares = explanation.shares;
  const auto bad =
      std::ranges::find_if_not(shares, [](double share) { return std::isfinite(share); });
  if (bad != shares.end()) {
    reject_overflow(
        source.place(rows[(bad - shares.begin()) / (std::ssize(shares) / std::ssize(rows))]));
  }
  return explanation;
}

View matrix_in(std::vector<float>& memory, Index rows, Index columns) {
  memory.resize(rows * columns);
  return {memory.data(), rows, columns};
}

}  // namespace

Predictor::Predictor(ModelData model, Device device)
    : model_(std::move(model)),
      input_names_(names_of(model_.preprocessor.inputs)),
      output_names_(model_.preprocessor.output_names()),
      parameters_(model_.architecture, device, std::ssize(model_.members)),
      stream_(device) {
  for (Index k = 0; k < std::ssize(model_.members); ++k) {
    parameters_.upload(stream_, model_.members[k], parameters_.flat(k));
  }
  if (device.is_cuda()) on_device_.emplace(stream_, parameters_, model_.preprocessor);
}

Index Predictor::rows_in_a_block() const {
  const Index widest = std::max(model_.architecture.inputs(), std::ssize(output_names_));
  return std::clamp<Index>((Index{1} << 22) / widest, 1, 1 << 14);
}

void Predictor::predict_on_device(ConstView rows, View out, CUstream_st* callers_stream) {
  if (!on_device_) {
    reject("predict: the rows are on {0}, but the model is on the cpu; load it for {0}",
           rows.device.name());
  }
  const std::scoped_lock lock(mutex_);
  on_device_->predict(rows, out, callers_stream);
}

std::vector<float> Predictor::input_gradients(ConstView rows) {
  return detail::input_gradients(parameters_, model_.preprocessor, rows);
}

std::unique_ptr<Predictor::Worker, Predictor::ReturnWorker> Predictor::take_worker() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    idle_.reserve(workers_.size() + 1);
    return {&workers_.emplace_back(parameters_, model_.preprocessor), {this}};
  }
  Worker* const worker = idle_.back();
  idle_.pop_back();
  return {worker, {this}};
}

void Predictor::ReturnWorker::operator()(Worker* worker) const {
  const std::scoped_lock lock(predictor->mutex_);
  predictor->idle_.push_back(worker);
}

Predictions Predictor::predict(const Table& inputs) {
  const Buffer encoded =
      model_.preprocessor.encode_inputs(inputs, all_rows(inputs.rows), Threads{1});
  const auto worker = take_worker();
  Predictions predictions =
      worker->evaluator.predict(worker->stream, parameters_.flat(), encoded.view());
  if (const std::optional<Index> row = predictions.first_overflow()) {
    reject_overflow(inputs.place(*row));
  }
  return predictions;
}

void Predictor::predict(const RawRows& rows,
                        const std::function<void(Index, const Predictions&)>& take) {
  const auto worker = take_worker();
  worker->encoder.find_columns(rows);
  const Architecture& architecture = model_.architecture;
  const Index block = rows_scored_at_once(architecture, worker->stream.device());
  for (Index first = 0; first < rows.count; first += block) {
    const Index count = std::min(block, rows.count - first);
    const View encoded = matrix_in(worker->encoded, count, architecture.inputs());
    const auto encode = [&](Index from, Index end) {
      worker->encoder.encode(rows, first + from, encoded.slice_rows(from, end - from));
    };
    if (worker->stream.device().is_cuda()) {
      encode(0, count);
    } else {
      constexpr Index values_per_thread = 4096;
      threads_of(worker->stream)
          .divide(count, divide_up(values_per_thread, encoded.columns), encode);
    }
    const Predictions predictions =
        worker->evaluator.predict(worker->stream, parameters_.flat(), encoded,
                                  matrix_in(worker->outputs, count, architecture.outputs()));
    if (const std::optional<Index> row = predictions.first_overflow()) {
      reject_overflow(fmt::format("predict: row {}", first + *row));
    }
    take(first, predictions);
  }
}

Scores Predictor::score(Dataset dataset) {
  const auto worker = take_worker();
  if (!dataset.one_hot) dataset = to_device(worker->stream, std::move(dataset));
  return worker->evaluator.score(worker->stream, parameters_.flat(), dataset, ScoreDetail::full);
}

RowSource Predictor::source_of(const RawRows& rows) const {
  const auto encoder = std::make_shared<RowEncoder>(model_.preprocessor);
  encoder->find_columns(rows);
  return {rows.count, [=, width = model_.architecture.inputs()](std::span<const Index> chosen) {
            Buffer inputs({}, Scalar::float32, std::ssize(chosen), width);
            for (Index i = 0; i < std::ssize(chosen); ++i) {
              encoder->encode(rows, chosen[i], inputs.view().slice_rows(i, 1));
            }
            return inputs;
          }};
}

Networks Predictor::networks_of(Worker& worker) {
  return {model_.architecture, model_.preprocessor, worker.stream, worker.evaluator,
          parameters_.flat()};
}

Intervals Predictor::intervals(const RowSource& rows, double level) {
  const IntervalPredictor predictor(model_.errors, model_.preprocessor.task, level);
  const auto worker = take_worker();
  Intervals intervals;
  for_each_block(all_rows(rows.count), model_.architecture.inputs(),
                 [&](std::span<const Index> block) {
                   const Buffer inputs = rows.encode(block);
                   const Predictions predictions = networks_of(*worker).predict(inputs.view());
                   if (const auto row = predictions.first_overflow())
                     reject_overflow(rows.place(block[*row]));
                   predictor.append(intervals, predictions, inputs.view());
                 });
  return intervals;
}

Explainer Predictor::explainer_for(Worker& worker, const RowSource& rows) {
  if (!model_.average_row.empty()) return {networks_of(worker), model_.average_row};
  if (rows.count < 2) {
    reject(
        "explain: this model has no record of its average training row, as one from Matchstick "
        "1.0.0 hasn't, so it needs several rows to compare with each other");
  }
  return {networks_of(worker), average_inputs(rows, model_.architecture.inputs())};
}

Importances Predictor::importances(const RowSource& rows) {
  if (rows.count == 0) reject("explain: there are no rows");
  const auto worker = take_worker();
  const Explainer explainer = explainer_for(*worker, rows);
  const std::vector<Index> sample = explainer.affordable_sample(rows.count);
  const Index walks = explainer.affordable_walks(std::ssize(sample));
  return {importances_of(explain_or_reject(explainer, rows, sample, walks), model_.preprocessor),
          std::ssize(sample)};
}

std::vector<double> Predictor::quick_importances(const RowSource& rows) {
  const auto worker = take_worker();
  const Explainer explainer = explainer_for(*worker, rows);
  const Index shares_per_row = explainer.groups() * std::ssize(output_names_);
  const std::vector<Index> sample =
      choose_rows(rows.count, std::clamp<Index>((Index{1} << 14) / shares_per_row, 16, 256));
  return importances_of(explain_or_reject(explainer, rows, sample, 2), model_.preprocessor);
}

Explanation Predictor::explain(const RowSource& rows) {
  const auto worker = take_worker();
  const Explainer explainer = explainer_for(*worker, rows);
  return explain_or_reject(explainer, rows, all_rows(rows.count),
                           explainer.affordable_walks(rows.count));
}

void Predictor::explain(const RowSource& rows,
                        const std::function<void(Index, const Explanation&)>& take) {
  const auto worker = take_worker();
  const Explainer explainer = explainer_for(*worker, rows);
  const Index walks = explainer.affordable_walks(rows.count);
  const Index shares_per_row = explainer.groups() * std::ssize(output_names_);
  for_each_block(all_rows(rows.count), shares_per_row, [&](std::span<const Index> block) {
    take(block[0], explain_or_reject(explainer, rows, block, walks));
  });
}

}  // namespace matchstick::detail
