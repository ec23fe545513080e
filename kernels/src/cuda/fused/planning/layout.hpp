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
  l2,          ///< A block takes 16 rows, and reads the weights from the L2 cache.
  tall_l2,     ///< A block takes 64 rows in the same way, and the weight pass works by groups.
  cluster,     ///< A cluster takes 16 rows, and each block copies its weights to shared memory.
  resident,    ///< A block holds all weights and their gradient, and takes many rows in turn.
  persistent,  ///< A resident block takes all rows of one member, for a whole chunk of steps.
};

/// The choices that decide the speed. They change the result only through the order of sums.
struct Tiling {
  Form form = Form::l2;
  int cluster = 1;  ///< The blocks that divide the large stages, which is 1 in the other forms.
  int warps = 8;    ///< The row pass's warps for 16 rows, which are at least the tiles of outputs.
  int splits = 2;   ///< The warps that share a tile's gradient in the weight pass: 2, 4, 8 or 16.
  int blocks = 0;   ///< The blocks for each member in the resident and persistent forms.
  int first_deferred = max_stages;  ///< The first stage that is `deferred`, which is 3 or later.
  bool shared_state = false;  ///< Whether the persistent form has the optimizer in shared memory.
  int members = 1;            ///< The most members that one launch trains.

  int row_tiles() const { return form == Form::tall_l2 ? tall_row_tiles : 1; }
  bool keeps_gradient_in_registers() const {
    return form == Form::resident || form == Form::persistent;
  }
};

/// The tables and the sizes of memory for one network and one tiling.
struct Layout {
  Network network;
  Tiling tiling;
  std::vector<Stage> stages;  ///< It lists the stages of each block of a cluster in turn.
  std::vector<ParameterTile> parameter_tiles;
  std::vector<TileGroup> groups;  ///< Only the tall L2 form has groups.
  int weight_tiles = 0;           ///< The number of `parameter_tiles` that are not biases.
  bool fast_path =
      false;             ///< Whether the inputs go straight in, and all layers take the fast path.
  int shared_tiles = 0;  ///< The shared memory of a block.
  int packed_tiles = 0;
  int saved_pitch = 0;  ///< The number of row tiles in a saved column.
  Index workspace_tiles = 0;
  Index loss_slots = 0;
};

/// Returns the fastest tiling that we know for so many members of the network.
Tiling choose_tiling(const Network& network, const GpuLimits& gpu, Index members = 1);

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
