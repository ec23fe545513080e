#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "core/src/model/device_predictor.hpp"
#include "core/src/model/evaluator.hpp"
#include "core/src/model/explanation.hpp"
#include "core/src/model/model_file.hpp"
#include "core/src/preprocess/row_encoder.hpp"

namespace matchstick::detail {

struct Importances {
  std::vector<double> values;  ///< It has one for each input column.
  Index rows = 0;              ///< The number of rows in the sample that they come from.
};

/// A model on a device. Each thread that uses it at one time gets a stream and buffers of its own.
class Predictor {
 public:
  Predictor(ModelData model, Device device);

  const ModelData& model() const { return model_; }
  const std::vector<std::string>& input_names() const { return input_names_; }
  const std::vector<std::string>& output_names() const { return output_names_; }

  /// The most rows of a table to predict at once, which bounds the memory.
  Index rows_in_a_block() const;
  Predictions predict(const Table& inputs);
  /// Hands over the predictions a block at a time, each with the index of its first row. It
  /// allocates only for more rows or more threads than before.
  void predict(const RawRows& rows, const std::function<void(Index, const Predictions&)>& take);
  /// Predicts rows that are on the model's GPU. Calls take turns, on the host and on the device.
  void predict_on_device(ConstView rows, View out, CUstream_st* callers_stream);
  std::vector<float> input_gradients(ConstView rows);
  /// Scores the model on a dataset that is on the CPU.
  Scores score(Dataset dataset);

  /// The source borrows the rows, and this object.
  RowSource source_of(const RawRows& rows) const;
  Intervals intervals(const RowSource& rows, double level);
  Importances importances(const RowSource& rows);
  /// The same from so small a sample that it adds little to a fit.
  std::vector<double> quick_importances(const RowSource& rows);
  Explanation explain(const RowSource& rows);
  /// Hands over the explanations a block at a time, each with the index of its first row.
  void explain(const RowSource& rows, const std::function<void(Index, const Explanation&)>& take);

 private:
  struct Worker {
    Stream stream;
    Evaluator evaluator;
    RowEncoder encoder;
    std::vector<float> encoded;
    std::vector<float> outputs;

    Worker(Parameters& parameters, const Preprocessor& preprocessor)
        : stream(parameters.flat().device),
          evaluator(parameters, preprocessor),
          encoder(preprocessor) {}
  };
  struct ReturnWorker {
    Predictor* predictor;
    void operator()(Worker* worker) const;
  };

  std::unique_ptr<Worker, ReturnWorker> take_worker();
  Networks networks_of(Worker& worker);
  /// A model that has no average row of its own takes that of the rows.
  Explainer explainer_for(Worker& worker, const RowSource& rows);

  ModelData model_;
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  Parameters parameters_;
  Stream stream_;
  /// A model on a GPU makes it at once, since a caller may first need it while recording a graph.
  std::optional<DevicePredictor> on_device_;
  std::mutex mutex_;
  std::list<Worker> workers_;
  std::vector<Worker*> idle_;  ///< has capacity for every worker, so returning one never allocates
};

/// Lets the library's other parts make a `Model`, and look inside one.
struct ModelAccess {
  static Model make(ModelData model, Device device) {
    return Model(std::make_shared<Predictor>(std::move(model), device));
  }
  static Predictor& predictor(const Model& model) { return *model.predictor_; }
};

}  // namespace matchstick::detail
