#include "core/src/training/stepper.hpp"

#include <utility>

#include "core/src/preprocess/sources.hpp"
#include "kernels/internal/backend.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

template <class T>
BackedUp<T> Stepper::with_backup(View array) {
  Buffer& backup = backups_.emplace_back(stream_.device(), scalar_of<T>, 1, array.size());
  return {static_cast<T*>(array.data), static_cast<T*>(backup.view().data), array.size()};
}

Stepper::Stepper(Learner& learner)
    : learner_(learner),
      rollback_{with_backup<float>(learner.parameters().flat()),
                with_backup<float>(learner.optimizer().first_moments()),
                with_backup<float>(learner.optimizer().second_moments()),
                with_backup<double>(engine_.losses().rows()),
                static_cast<float*>(verdict_.view().data),
                static_cast<double*>(undone_.view().data)} {}

void Stepper::step(ConstView inputs, ConstView targets, CUstream_st* callers_stream) {
  if (inputs.rows < 1 || inputs.rows > engine_.batch_size()) {
    reject("step: the batch has {} rows, but must have from 1 to {}; see training.batch_size",
           inputs.rows, engine_.batch_size());
  }
  if (learner_.optimizer().schedule_has_ended()) {
    reject(
        "step: the cosine schedule ended after {} steps; plan more, or use the schedule constant",
        plan_.steps);
  }
  if (inputs.device.is_cuda() || targets.device.is_cuda()) {
    step_on_device(inputs, targets, callers_stream);
  } else {
    step_from_host(inputs, targets);
  }
}

void Stepper::step_from_host(ConstView inputs, ConstView targets) {
  const Preprocessor& preprocessor = plan_.preprocessor;
  const Dataset batch =
      preprocessor.encode(pair_up(table_of(inputs, "the batch's inputs", preprocessor.missing),
                                  table_of(targets, "the batch's targets", preprocessor.missing)));
  const EncodedRows rows = rows_of(batch);
  train_or_skip({inputs_.put(stream_, rows.inputs), targets_.put(stream_, rows.targets),
                 weights_.put(stream_, rows.weights)});
}

void Stepper::step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers_stream) {
  const Checks checks("step(inputs, targets)");
  checks.device(0, inputs, stream_);
  checks.device(1, targets, stream_);
  checks.shape(0, inputs, inputs.rows, plan_.architecture.inputs());
  checks.shape(1, targets, inputs.rows, std::ssize(plan_.preprocessor.targets));
  if (plan_.preprocessor.task == Task::classification) checks.scalar(1, targets, Scalar::int32);
  if (!plan_.preprocessor.changes_nothing()) {
    reject(
        "step: a batch on the GPU is not preprocessed, but this trainer scales its data or "
        R"(renumbers its classes; pass the batch on the cpu, or set data.preprocess to "none")");
  }
  stream_.queue().wait_for(callers_stream);
  train_or_skip({inputs, targets});
  stream_.queue().hold_back(callers_stream);
}

void Stepper::train_or_skip(const EncodedRows& batch) {
  back_up(stream_, rollback_);
  engine_.train_batch(batch);
  undo_unless_finite(stream_, rollback_, batch.inputs.rows);
  engine_.reload_parameters();
  rows_given_ += batch.inputs.rows;
}

std::array<double, 2> Stepper::undone() {
  std::array<double, 2> counts{};
  transfer(stream_, {counts.data(), 1, 2}, undone_.view());
  stream_.synchronize();
  return counts;
}

double Stepper::recent_loss() {
  const Index trained = rows_given_ - static_cast<Index>(undone()[1]);
  const auto rows = static_cast<double>(trained - std::exchange(rows_reported_, trained));
  return static_cast<float>(engine_.take_loss_sums()[0] / rows);
}

Index Stepper::skipped_batches() { return static_cast<Index>(undone()[0]); }

}  // namespace matchstick::detail
