#pragma once

// The interface of the fused GPU engine. The caller describes a network in plain data, gets a plan
// for it, and makes a runner that trains it. docs/fused-engine.md explains how the engine works.

#include <cstdint>
#include <functional>
#include <matchstick/kernels/activations.hpp>
#include <matchstick/kernels/stream.hpp>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernels/internal/loss.hpp"
#include "kernels/internal/loss_scale.hpp"
#include "kernels/internal/update.hpp"

namespace matchstick::detail::fused {

struct Activation {
  ActivationFormula formula;
};

struct Dropout {
  double rate;
  std::uint32_t sequence;  ///< The sequence of its random numbers.
};

struct LayerNorm {
  double epsilon;
  Index scales;  ///< These two are offsets in the flat float32 buffer, and multiples of 4.
  Index shifts;
};

/// The start of a residual block.
struct Fork {
  Index block;  ///< Any number that tells the block from the others.
};

/// The end of a residual block, which adds the values at its `Fork`.
struct Join {
  Index block;
};

/// A layer that keeps the width.
using InnerLayer = std::variant<Activation, Dropout, LayerNorm, Fork, Join>;

/// Where a dense layer is in the flat float32 buffer. Each number is a multiple of 4.
struct DenseLayer {
  Index weights;
  Index pitch;  ///< The distance between two rows of the weights.
  Index biases;
};

/// A chain of dense layers, with other layers before, between and after them.
struct Network {
  std::vector<Index> widths;  ///< The widths of the input and of each dense layer's output.
  std::vector<DenseLayer> dense;
  std::vector<std::vector<InnerLayer>> inner;  ///< The layers after each width.
  bool softmax = false;                        ///< Whether a softmax comes last, before the loss.
  Index batch_size = 1;
  bool fp16 = false;           ///< Whether the operands are fp16, with a loss scale, or else bf16.
  bool planar_inputs = false;  ///< Whether the inputs come as `PlanarInputs`.
};

struct Layout;

/// How the engine would train a network on a GPU, and what that needs.
struct Plan {
  Index members = 1;       ///< The most members that one runner should train.
  Index member_bytes = 0;  ///< The device memory that the runner allocates for each member.
  Index loss_slots = 0;    ///< The length of each member's `losses`.
  bool beats_layered =
      false;  ///< Whether a step is expected to be faster than the layered engine's.
  std::shared_ptr<const Layout> layout;
};

/// Plans to train so many members of one shape, or says why the engine can't.
std::variant<Plan, std::string> make_plan(const Network& network, Device device, Index members = 1);

/// One of the models that train side by side. Its pointers are to device memory.
struct Member {
  Network network;  ///< It differs from the planned network at most in its rates and settings.
  LossFormula loss;
  UpdateRule rule;
  bool decays_biases = true;
  std::uint64_t seed = 0;
  float* parameters = nullptr;
  float* first_moments = nullptr;
  float* second_moments = nullptr;  ///< It is null for SGD.
  double* losses = nullptr;         ///< The rows' losses are added to these sums.
  GradientPeaks* peaks = nullptr;
};

/// One batch of inputs that other kernels compute, in the operands' type, as [feature][row].
struct PlanarInputs {
  const void* values = nullptr;  ///< The rows past the batch's end must be finite too.
  /// Unless it is null, this gets the gradient at the inputs in the same layout. In fp16 that is
  /// each row's gradient times the loss scale's factor, and in bf16 that of the mean loss.
  void* gradients = nullptr;
  Index pitch = 0;  ///< It is a multiple of 16.
};

struct RunnerInputs {
  std::vector<Member> members;
  const StepState* states = nullptr;  ///< Device memory, with one state for each step of a chunk.
  bool classes = false;  ///< Whether a row's target is an int32 class, or a float for each output.
  PlanarInputs planar;   ///< Only a runner of one member takes them.
};

/// The rows that a chunk trains on. The pointers are to contiguous device memory.
struct RowSource {
  const float* inputs;
  const void* targets;
  const float* weights;       ///< It is null if the rows have no weights.
  const std::int32_t* order;  ///< The rows' indices, or null to take the rows as they lie.
  Index order_pitch;          ///< The distance from one member's order to the next member's.
};

/// Enqueues chunks of training steps on a stream. Each step takes the next batch of the rows.
class ChunkRunner {
 public:
  virtual ~ChunkRunner() = default;

  /// Makes the runner's 16-bit weights from the members' parameters. Call it before the first
  /// chunk, and whenever anything else has changed the parameters.
  virtual void pack_weights() = 0;
  /// Sets the rows of the chunks that are enqueued from now on.
  virtual void set_rows(const RowSource& rows) = 0;
  virtual void enqueue_chunk(Index rows) = 0;
  /// Enqueues one step of a chunk, so that other kernels can run between the steps.
  virtual void enqueue_step(Index index, Index rows) = 0;
  /// Returns a function that does the same as `enqueue_chunk`, by launching one CUDA graph. The
  /// graph is built without stream capture, so other threads' CUDA calls can't conflict with it.
  virtual std::function<void()> record_chunk(Index rows) = 0;
};

/// The stream must outlive the runner, and be on the GPU that the plan was made for.
std::unique_ptr<ChunkRunner> make_runner(Stream& stream, const Plan& plan,
                                         const RunnerInputs& inputs);

}  // namespace matchstick::detail::fused
