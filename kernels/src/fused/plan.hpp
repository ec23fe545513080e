#pragma once

// How the fused engine lays a network out on a card. It is plain host code.

#include <optional>
#include <string>
#include <vector>

#include "kernels/src/fused/tables.hpp"

namespace matchstick::detail::fused {

/// The index of a built-in activation, as `ElementStep::kind` takes it.
std::optional<int> activation_named(std::string_view name);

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
  bool clusters = false;     ///< and bulk copies: from sm_90
  bool warp_groups = false;  ///< wgmma: sm_90a alone
};

enum class Form : std::uint8_t {
  streamed,  ///< a block takes 16 rows, and reads the weights from the L2 cache
  staged,    ///< a cluster takes 16 rows, and each block copies its weights to shared memory
  resident,  ///< a block holds all weights and their gradient, and takes many rows in turn
};

/// The choices that decide the speed. They change the result only by the order of sums.
struct Tiling {
  Form form = Form::streamed;
  int cluster = 1;  ///< blocks that divide the large stages among them; 1 unless staged
  int warps = 8;    ///< of a block of the row pass
  int splits = 2;   ///< warps that share a job of the weight pass: 2, 4, 8 or 16
  int blocks = 0;   ///< of the resident form
  int large = 64;
};

struct Plan {
  Shape shape;
  Tiling tiling;
  std::vector<Stage> stages;  ///< for each block of a cluster in turn
  std::vector<Job> jobs;
  int shared_tiles = 0;
  int packed_tiles = 0;
  Index trace_tiles = 0;
  Index loss_slots = 0;
};

/// The trace's column of ones, which is the input of every bias.
inline constexpr int ones_column = 0;

/// Why the engine can't take a shape on any card, or nothing if it can.
std::optional<std::string> why_too_large(const Shape& shape);

/// The fastest tiling that we know for the shape.
Tiling choose_tiling(const Shape& shape, const Card& card);

/// The tiling may need more shared memory than a card has.
Plan make_plan(const Shape& shape, const Tiling& tiling);

bool fits(const Plan& plan, const Card& card);

}  // namespace matchstick::detail::fused
