#include "core/src/model/predictor.hpp"

#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {

Predictor::Predictor(ModelData model, Device device)
    : model_(std::move(model)),
      input_names_(names_of(model_.preprocessor.inputs)),
      output_names_(model_.preprocessor.output_names()),
      parameters_(model_.architecture, device, std::ssize(model_.members)) {
  Stream stream(device);
  for (Index k = 0; k < std::ssize(model_.members); ++k) {
    parameters_.upload(stream, model_.members[k], parameters_.flat(k));
  }
}

std::unique_ptr<Predictor::Worker> Predictor::take_worker() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    return std::make_unique<Worker>(parameters_, model_.preprocessor);
  }
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

void Predictor::put_back(std::unique_ptr<Worker> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(worker));
}

Predictions Predictor::predict(const Table& inputs) {
  const Buffer encoded =
      model_.preprocessor.encode_inputs(inputs, all_rows(inputs.rows), Threads{1});
  std::unique_ptr<Worker> worker = take_worker();
  Predictions predictions =
      worker->evaluator.predict(worker->stream, parameters_.flat(), encoded.view());
  put_back(std::move(worker));
  if (const std::optional<Index> row = predictions.first_overflow()) {
    reject("{}: the values are so large that the network overflows", inputs.place(*row));
  }
  return predictions;
}

Predictions Predictor::predict(ConstView rows) {
  return predict(table_of(rows, "the rows", model_.preprocessor.missing));
}

Scores Predictor::score(Dataset dataset) {
  std::unique_ptr<Worker> worker = take_worker();
  Scores scores =
      worker->evaluator.score(worker->stream, parameters_.flat(),
                              to_device(worker->stream, std::move(dataset)), Detail::full);
  put_back(std::move(worker));
  return scores;
}

}  // namespace matchstick::detail
