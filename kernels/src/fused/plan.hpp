#pragma once

// How the fused engine lays a network out on a card. It is plain host code.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/src/fused/tables.hpp"

namespace matchstick::detail::fused {

/// A dense layer's place in the flat float32 buffer. Each number is a multiple of 4.
struct DenseLayer {
  Index weights;
  Index pitch;
  Index biases;
};

struct Shape {
  std::vector<Index> widths;  ///< of the input, and of each dense layer's output
  std::vector<DenseLayer> layers;
  std::vector<std::vector<ElementStep>> steps;  ///< those that follow each of the widths
  bool softmax = false;
  Index batch_size = 1;
};

struct Card {
  int multiprocessors = 0;
  int shared_bytes = 0;      ///< that one block may ask for
  bool warp_groups = false;  ///< wgmma: sm_90a alone
  /// By their size: how many clusters run at once, with a block on each multiprocessor. They, and
  /// bulk copies, came with sm_90.
  std::array<int, max_cluster + 1> clusters = {};
};

enum class Form : std::uint8_t {
  streamed,  ///< a block takes 16 rows, and reads the weights from the L2 cache
  crowded,   ///< the same with 64 rows, and a weight pass by patches
  staged,    ///< a cluster takes 16 rows, and each block copies its weights to shared memory
  resident,  ///< a block holds all weights and their gradient, and takes many rows in turn
  whole,     ///< the same, but the block has all of a member's rows, and trains it for a whole run
};

/// The choices that decide the speed. They change the result only by the order of sums.
struct Tiling {
  Form form = Form::streamed;
  int cluster = 1;  ///< blocks that divide the large stages among them; 1 unless staged
  int warps = 8;    ///< for 16 rows of the row pass: at least the tiles of outputs
  int splits = 2;   ///< warps that share a job of the weight pass: 2, 4, 8 or 16
  int blocks = 0;   ///< of the resident form
  /// From this stage on, which is 3 or more, weights are staged in the place of the first layer's.
  int first_late = max_stages;
  bool shared_state = false;  ///< whether the whole form keeps the optimizer in shared memory
  int members = 1;            ///< that one launch trains, at most

  int row_tiles() const { return form == Form::crowded ? crowded_row_tiles : 1; }
  bool holds_weights() const { return form == Form::resident || form == Form::whole; }
};

struct Plan {
  Shape shape;
  Tiling tiling;
  std::vector<Stage> stages;  ///< for each block of a cluster in turn
  std::vector<Job> jobs;
  std::vector<Patch> patches;  ///< of the crowded form
  int weight_jobs = 0;
  bool plain = false;    ///< whether the inputs go straight in, and every forward stage is plain
  int shared_tiles = 0;  ///< of a block
  int packed_tiles = 0;
  int trace_pitch = 0;  ///< row tiles in a column of the trace
  Index trace_tiles = 0;
  Index loss_slots = 0;
};

/// The trace's column of ones, which is the input of every bias.
inline constexpr int ones_column = 0;

/// Why the engine can't take a shape on any card, or nothing if it can.
std::optional<std::string> why_too_large(const Shape& shape);

/// The fastest tiling that we know for so many members of the shape.
Tiling choose_tiling(const Shape& shape, const Card& card, Index members = 1);

/// The tiling may need more shared memory than a card has.
Plan make_plan(const Shape& shape, const Tiling& tiling);

bool fits(const Plan& plan, const Card& card);

/// The rule of `engine: auto`.
bool beats_layered(const Plan& plan, const Card& card);

}  // namespace matchstick::detail::fused
