#pragma once

#include <functional>
#include <matchstick/core/config.hpp>
#include <matchstick/core/model.hpp>
#include <matchstick/core/summary.hpp>
#include <matchstick/kernels/stream.hpp>

namespace matchstick {

class Trainer;

namespace detail {
class Communicator;
class FrameTrainer;
Trainer distributed_trainer(const Config& config, bool sweep, Communicator& communicator);
}  // namespace detail

/// Raw rows on the CPU, which the trainer copies. A classifier's targets are one column of labels.
struct Data {
  ConstView inputs;
  ConstView targets;
};

/// What a trainer with no data needs to know to take steps.
struct StepPlan {
  Index inputs = 0;
  Index outputs = 0;  ///< The number of the network's outputs.
  Index steps = 0;    ///< The length of the learning rate's schedule.
};

/// What `fit` does if the config's `output` already holds a run. `resume` goes on from its
/// checkpoint, or from the start if it has none.
enum class ExistingRun : std::uint8_t { refuse, overwrite, resume };

/// Trains a network, an ensemble or a sweep. One thread at a time may use it; separate trainers
/// don't interfere.
class Trainer {
 public:
  /// Reads the data that the config names.
  explicit Trainer(const Config& config);
  /// Takes the data from memory, in place of the config's files.
  Trainer(const Config& config, const Data& train, const std::optional<Data>& validation = {},
          const std::optional<Data>& test = {});
  /// Makes a trainer that can only `step`. It has no preprocessing, and classes are 0, 1, 2 and so
  /// on.
  Trainer(const Config& config, const StepPlan& plan);
  /// Tries each candidate of the config's `sweep`. After `fit`, the model and the config are the
  /// winner's.
  static Trainer sweep(const Config& config);
  static Trainer sweep(const Config& config, const Data& train,
                       const std::optional<Data>& validation = {},
                       const std::optional<Data>& test = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Adds a function that `fit` calls after each epoch. In an ensemble or a sweep, callbacks run
  /// one at a time, but not always on the thread that called `fit`.
  void on_epoch(std::function<void(const EpochReport&)> callback);
  /// Adds a function that `fit` calls, often, with the share of the current epoch that is done.
  /// With several members, it is the share of any one member's epoch.
  void on_progress(std::function<void(double share)> callback);
  /// Ends `fit` after the current epoch. A callback or any other thread may call it.
  void stop();

  /// Trains, and keeps the best epoch's weights. It writes the run folder if the config has an
  /// `output`, and throws `Error` if training diverges. If a callback throws, it saves a checkpoint
  /// at once, and lets the exception through.
  Summary fit(ExistingRun existing = ExistingRun::refuse);

  /// Trains on one batch of up to `batch_size` rows, without waiting for a GPU. A batch on the CPU
  /// is raw, like `Data`. One on the GPU is used as it is, with classes as int32 indices, and is
  /// read in the order of `stream`, a `cudaStream_t`. It is not for a sweep, or for an ensemble
  /// that the config asks for. A batch whose update is not finite is left out. After `fit`, a
  /// cosine schedule starts again.
  void step(ConstView inputs, ConstView targets, CUstream_st* stream = nullptr);
  /// The mean loss of the rows that `step` has trained on since the last call. It waits for them.
  double recent_loss();
  /// The number of batches that `step` has left out. It waits for the steps so far.
  Index skipped_batches();

  /// Runs the network on a batch of up to `batch_size` rows, as in training, for a program that
  /// computes its own loss. The trainer must have no preprocessing.
  void forward(ConstView inputs, View outputs, CUstream_st* stream = nullptr);
  /// Takes the gradient of that loss at the last `forward`'s outputs, and adds the parameters'
  /// gradients to those since the last `update`. Unless `input_gradient` is empty, it gets the
  /// gradient at the inputs.
  void backward(ConstView output_gradient, View input_gradient = {}, CUstream_st* stream = nullptr);
  /// Takes one step of the optimizer with those gradients, and clears them.
  void update();

  /// Predicts raw rows with the live weights, as `Model::predict` does on the trainer's device.
  /// Rows on the CPU may also be given to a trainer on a GPU, which copies them and waits.
  void predict(ConstView rows, View out, CUstream_st* stream = nullptr);
  /// Replaces `optimizer.learning_rate` from the next step on. The schedule still scales it.
  void set_learning_rate(double rate);
  /// Saves the weights, the optimizer's state and the step count in one file.
  void save_state(const std::filesystem::path& file);
  /// Goes on exactly where `save_state` left off. The trainer must have been made in the same way.
  void load_state(const std::filesystem::path& file);

  /// Returns a copy of the current weights, which predicts on `device`. Until `fit` has returned,
  /// one member stands for a default ensemble: in a callback, the one that is reported.
  Model model(Device device = {});
  /// Returns the config with every default and guess filled in.
  Config config() const;
  /// Returns what the trainer decided or noticed, in sentences for the user.
  const std::vector<std::string>& notes() const;

 private:
  class State;
  friend class detail::FrameTrainer;
  friend Trainer detail::distributed_trainer(const Config& config, bool sweep,
                                             detail::Communicator& communicator);
  explicit Trainer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace matchstick
