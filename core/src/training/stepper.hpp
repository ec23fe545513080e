#pragma once

#include <filesystem>

#include "core/src/model/device_predictor.hpp"
#include "core/src/training/external_gradient.hpp"

namespace matchstick::detail {

/// Trains one network on batches that a program brings. Its methods are as in `Trainer`.
class Stepper {
 public:
  /// The learner has one member, and must outlive the stepper.
  explicit Stepper(Learner& learner) : learner_(learner) {}

  /// Makes now what `step` and `predict` would otherwise make or record on their first call.
  void prepare();

  void step(ConstView inputs, ConstView targets, CUstream_st* callers_stream);
  /// Trains on the rows in turn, with a step for each `batch_size` of them.
  void step(const Dataset& dataset);
  void forward(ConstView inputs, View outputs, CUstream_st* callers_stream);
  void backward(ConstView output_gradient, View input_gradient, CUstream_st* callers_stream);
  void update();
  void predict(ConstView rows, View out, CUstream_st* callers_stream);
  void set_learning_rate(double rate);
  double recent_loss();
  Index skipped_batches() { return static_cast<Index>(guard_.undone().updates); }

  /// These two are in stepper_state.cpp.
  void save_state(const std::filesystem::path& file);
  void load_state(const std::filesystem::path& file);

 private:
  void check_batch_size(std::string_view method, Index rows) const;
  void check_schedule(std::string_view method) const;
  void step_from_host(ConstView inputs, ConstView targets);
  void step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers_stream);
  void train_or_skip(const EncodedRows& batch);
  ExternalGradient& external() { return external_ ? *external_ : external_.emplace(learner_); }
  DevicePredictor& predictor();

  Learner& learner_;
  const Plan& plan_ = *learner_.members()[0].plan;
  Stream& stream_ = learner_.stream();
  Engine& engine_ = learner_.engine();
  UpdateGuard guard_{learner_};
  std::optional<ExternalGradient> external_;
  std::optional<DevicePredictor> predictor_;
  Staging inputs_;
  Staging targets_;
  Staging weights_;
  Index rows_given_ = 0;
  Index rows_reported_ = 0;  ///< The trained rows that `recent_loss` has covered.
};

}  // namespace matchstick::detail
