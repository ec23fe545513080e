#pragma once

#include <mutex>

#include "core/src/model/evaluator.hpp"
#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

/// A model on a device. Each thread that uses it at one time gets a stream and buffers of its own.
class Predictor {
 public:
  Predictor(ModelData model, Device device);

  const ModelData& model() const { return model_; }
  const std::vector<std::string>& input_names() const { return input_names_; }
  const std::vector<std::string>& output_names() const { return output_names_; }

  Predictions predict(const Table& inputs);
  /// Takes raw rows on the CPU.
  Predictions predict(ConstView rows);
  /// The dataset is on the CPU.
  Scores score(Dataset dataset);

 private:
  struct Worker {
    Stream stream;
    Evaluator evaluator;

    Worker(Parameters& parameters, const Preprocessor& preprocessor)
        : stream(parameters.flat().device), evaluator(parameters, preprocessor) {}
  };

  std::unique_ptr<Worker> take_worker();
  void put_back(std::unique_ptr<Worker> worker);

  ModelData model_;
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  Parameters parameters_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace matchstick::detail
