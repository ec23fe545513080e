#pragma once

// How the fused engine lays a network out on a GPU. Everything in this folder is plain host code,
// which is built and tested without CUDA.

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/src/cuda/fused/planning/tables.hpp"

namespace matchstick::detail::fused {

/// What a GPU can do with the code that this build has for it.
struct GpuLimits {
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most dynamic shared memory that a block may have.
  bool has_wgmma = false;
  /// For each cluster size, the number of clusters that run at once with one block on each
  /// multiprocessor. All are 0 before sm_90, which brought clusters and bulk copies.
  std::array<int, max_cluster + 1> clusters = {};
};

enum class Form : std::uint8_t {
  tiled,     ///< A row pass saves tensors, from which a weight pass computes the gradient.
  resident,  ///< A block holds all weights and their gradient, and takes many rows in turn.
  sliced,    ///< The blocks of a cluster divide the hidden units, for a whole chunk of steps.
};

/// The choices that decide the speed. They change the result only through the order of sums.
struct Tiling {
  Form form = Form::tiled;
  int cluster = 1;  ///< It is 1, or even. A persistent cluster's is a power of two.
  int members = 1;  ///< The most members that one launch trains.

  // These three are for the resident form.
  /// Whether one cluster trains a member, and applies the optimizer too, for a whole chunk of
  /// steps.
  bool persistent = false;
  int blocks = 0;  ///< The number of blocks for each member, if they are not persistent.
  /// The shared memory that a persistent block may fill with the optimizer's state. What doesn't
  /// fit stays in the L2 cache.
  int shared_budget = 0;

  // The rest are for the tiled form.
  int row_tiles = 1;  ///< The tiles of rows that a block takes: 1, 2 or 4.
  int warps = 8;      ///< The row pass's warps: 8 or 16.
  /// The warps that share a tile's gradient in the weight pass: 2, 4, 8 or 16. With 1, that pass
  /// works by groups.
  int splits = 2;
  bool spills = false;  ///< Whether what the backward stages need waits in global memory.
};

/// The tables and the sizes of memory for one network and one tiling.
struct Layout {
  Network network;
  Tiling tiling;
  /// Whether a single ReLU follows each hidden layer, and little else is asked for. Such networks
  /// have kernels of their own, since even unused code costs a twentieth of a small step.
  bool only_relu = false;
  int shared_bytes = 0;
  int packed_tiles = 0;
  Index workspace_tiles = 0;
  Index loss_slots = 0;

  TiledTables tiled = {};     ///< The runner sets the pointers here and in `resident`.
  std::vector<Stage> stages;  ///< These are [block of the cluster][stage].
  std::vector<Task> tasks;    ///< These are [block of the cluster][turn][warp].
  std::vector<TileOp> ops;
  std::vector<ParameterTile> parameter_tiles;
  std::vector<TileGroup> groups;

  ResidentTables resident = {};
  std::vector<ParameterVector> vectors;

  SlicedTables sliced = {};
};

bool is_elementwise(const InnerLayer& layer);
/// Says whether the network has no layers but dense ones, activations and dropouts.
bool is_plain_chain(const Network& network);
bool is_single_relu(const std::vector<InnerLayer>& layers);
/// Says whether the resident form can hold the network.
bool is_narrow(const Network& network);

/// Lists the activations and dropouts in their order, from `next` on.
void write_elementwise_ops(const Network& network, ElementwiseOp* next);

/// Returns the fastest tiling that we know for so many members of the network.
Tiling choose_tiling(const Network& network, const GpuLimits& gpu, Index members = 1);

/// These two fill in a layout that has its network and its tiling.
void lay_out_tiled(Layout& layout);
void lay_out_resident(Layout& layout);

/// The result may need more than a GPU has, which `fits` tells.
Layout make_layout(const Network& network, const Tiling& tiling);

bool fits(const Layout& layout, const GpuLimits& gpu);

Plan plan_of(Layout layout, const GpuLimits& gpu);

/// The part of the engine that needs CUDA.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Returns nothing if the GPU, or the code that this build has for it, is older than sm_80.
  virtual std::optional<GpuLimits> limits_of(Device device) const = 0;
  virtual std::unique_ptr<ChunkRunner> make_runner(Stream& stream,
                                                   std::shared_ptr<const Layout> layout,
                                                   const RunnerInputs& inputs) const = 0;
};

/// The CUDA back end sets this before main(), in programs that link it.
inline const Kernels* kernels = nullptr;

}  // namespace matchstick::detail::fused
