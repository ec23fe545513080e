#include "core/src/model/predictor.hpp"

#include "core/src/model/input_gradients.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

[[noreturn]] void reject_overflow(const std::string& place) {
  reject("{}: the values are so large that the network overflows", place);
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

}  // namespace matchstick::detail
