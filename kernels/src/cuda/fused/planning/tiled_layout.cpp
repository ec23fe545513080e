// The second half of the tiled form's planning. It places the stages' matrices in memory, and deals
// their work out to blocks and warps.

#include <algorithm>
#include <utility>

#include "kernels/src/cuda/fused/planning/tiled_stages.hpp"

namespace matchstick::detail::fused {
namespace {

class TiledLayout {
 public:
  explicit TiledLayout(Layout& layout)
      : layout_(layout), tiling_(layout.tiling), list_(list_stages(layout.network, tiling_)) {}

  void finish() {
    TiledTables& tables = layout_.tiled;
    const auto stages = tables.stage_count = static_cast<int>(list_.stages.size());
    const int task_bytes = stages * tiling_.warps * int{sizeof(Task)};
    const int stage_bytes = stages * int{sizeof(Stage)};
    tables.program_bytes =
        task_bytes + stage_bytes + static_cast<int>(list_.ops.size() * sizeof(TileOp));
    const int table_bytes = tables.program_bytes + 2 * stages * int{sizeof(std::uint64_t)};

    place_matrices();
    place_weights((tiling_.shared_budget - table_bytes) / tile_bytes);
    for (TileOp op : list_.ops) {
      op.place = place_of(op.place);
      layout_.ops.push_back(op);
    }
    for (int rank = 0; rank < tiling_.cluster; ++rank) {
      for (int s = 0; s < stages; ++s) add_stage(rank, s);
    }
    tables.program_at = shared_tiles_ * tile_bytes;
    tables.stages_at = tables.program_at + task_bytes;
    tables.ops_at = tables.stages_at + stage_bytes;
    tables.saved_pitch = round_up(tiles_for(layout_.network.batch_size), row_tiles_at_once);
    tables.splits = tiling_.splits;
    tables.tile_count = static_cast<int>(list_.parameter_tiles.size());

    layout_.only_relu = list_.ops.empty() && !layout_.network.softmax && !tiling_.spills &&
                        layout_.network.widths.back() <= tile_side && tiling_.row_tiles == 1 &&
                        std::all_of(layout_.network.inner.begin() + 1,
                                    layout_.network.inner.end() - 1, is_single_relu);
    layout_.shared_bytes = tables.program_at + table_bytes;
    layout_.packed_tiles = list_.packed_tiles;
    layout_.workspace_tiles = Index{list_.saved_columns} * tables.saved_pitch;
    layout_.loss_slots = Index{tile_side} * tables.saved_pitch;
    layout_.parameter_tiles = std::move(list_.parameter_tiles);
    if (tiling_.splits == 1) add_groups();
  }

 private:
  Place place_of(Place matrix) const { return matrix == nowhere ? nowhere : places_[matrix]; }

  /// Each matrix takes the lowest place that is free for as long as it lives, and the largest go
  /// first. The blocks of a cluster write to each other at any time, so there no place is used
  /// twice.
  void place_matrices() {
    const std::vector<BlockMatrix>& matrices = list_.matrices;
    std::vector<int> order(matrices.size());
    for (int i = 0; int& index : order) index = i++;
    std::ranges::sort(order, {}, [&](int i) { return std::pair(-matrices[i].tiles, i); });
    places_.resize(matrices.size());
    std::vector<int> placed;  // They are in the order of their places.
    for (const int i : order) {
      const BlockMatrix& matrix = matrices[i];
      if (tiling_.spills && matrix.may_spill) {
        places_[i] = ~std::exchange(list_.saved_columns, list_.saved_columns + matrix.tiles);
        continue;
      }
      const int size = matrix.tiles * tiling_.row_tiles;
      for (const int j : placed) {
        const BlockMatrix& other = matrices[j];
        const bool meet = tiling_.cluster > 1 || (other.first_stage <= matrix.last_stage &&
                                                  matrix.first_stage <= other.last_stage);
        if (meet && places_[j] < places_[i] + size)
          places_[i] = std::max(places_[i], places_[j] + other.tiles * tiling_.row_tiles);
      }
      shared_tiles_ = std::max(shared_tiles_, places_[i] + size);
      const auto by_place = [&](int j) { return places_[j]; };
      placed.insert(std::ranges::upper_bound(placed, places_[i], {}, by_place), i);
    }
  }

  /// Gives shared memory to the stages' weights while it lasts, and while there is a warp to copy
  /// each. The first stage comes last, since nothing overlaps its copy, and only if it is small.
  void place_weights(int budget) {
    staged_at_.assign(list_.stages.size(), -1);
    const int count = std::min(layout_.tiled.stage_count, tiling_.warps);
    for (int i = 0; i < count; ++i) {
      const int s = (i + 2) % count;
      const WholeStage& stage = list_.stages[s];
      const int size = share_of(stage, 0).count * stage.row_length();
      if (size > 0 && (s > 1 || size <= 64) && shared_tiles_ + size <= budget)
        staged_at_[s] = std::exchange(shared_tiles_, shared_tiles_ + size);
    }
  }

  Span share_of(const WholeStage& stage, int rank) const {
    if (!stage.divided) return {0, stage.tiles()};
    const int share = divide_up(stage.tiles(), tiling_.cluster);
    const int first = std::min(stage.tiles(), rank * share);
    return {first, std::min(share, stage.tiles() - first)};
  }

  int tiles_sent_by(const WholeStage& sender) const {
    int matrices = static_cast<int>(sender.stage.sends);
    for (int i = 0; sender.stage.kind == Stage::Kind::product && i < sender.stage.span.count; ++i)
      matrices += static_cast<int>(list_.ops[sender.stage.span.first + i].sends);
    return matrices * sender.tiles() * tiling_.row_tiles;
  }

  void add_stage(int rank, int s) {
    const WholeStage& whole = list_.stages[s];
    const Span share = share_of(whole, rank);
    Stage stage = whole.stage;
    for (Place* place : {&stage.values, &stage.second, &stage.third, &stage.output})
      *place = place_of(*place);
    if (s > 0) stage.received_tiles = tiles_sent_by(list_.stages[s - 1]);
    if (stage.kind == Stage::Kind::gather) stage.span = share;
    if (stage.kind == Stage::Kind::loss) {
      layout_.tiled.loss_stage = s;
      if (rank > 0) stage.saved = -1;
    }
    if (staged_at_[s] >= 0) {
      stage.staged = {whole.packed + share.first * whole.row_length(),
                      share.count * whole.row_length()};
      stage.staged_at = staged_at_[s];
    }
    layout_.stages.push_back(stage);
    for (int warp = 0; warp < tiling_.warps; ++warp) {
      Task task = stage.kind == Stage::Kind::product ? task_of(whole, s, rank, warp)
                                                     : Task{.flags = Task::by_rows};
      if (stage.received_tiles > 0) task.flags |= Task::receives;
      layout_.tasks.push_back(task);
    }
  }

  Task task_of(const WholeStage& whole, int s, int rank, int warp) const {
    const Span share = share_of(whole, rank);
    const bool reduces = whole.splits > 1 && whole.finish != Task::partial;
    Task task{.flags = reduces ? Task::reduces : 0U};
    if (warp >= share.count * whole.splits) return task;
    const int rows = tiling_.row_tiles;
    const int index = warp % share.count;
    const int split = warp / share.count;
    const int depth = divide_up(whole.depth, whole.splits);
    const bool staged = staged_at_[s] >= 0;
    task.tile = share.first + index;
    task.tiles = divide_up(share.count - index, tiling_.warps);
    task.depth = std::min(depth, whole.depth - split * depth);
    task.weights = split * depth + (staged ? staged_at_[s] + index * whole.row_length()
                                           : whole.packed + task.tile * whole.row_length());
    task.weights_step = tiling_.warps * whole.row_length();
    if (whole.depth > 0) task.input = place_of(whole.input) + split * depth * rows;
    if (staged) task.flags |= Task::staged;
    if (staged && task.tiles == 1 && task.depth <= 8) task.flags |= Task::is_short;
    if (whole.biased && split + 1 == whole.splits) task.flags |= Task::biased;

    const auto term = [&](int i) {
      return place_of(whole.terms) + 2 * (index * whole.splits + i) * rows;
    };
    if (split > 0 || whole.finish == Task::partial) {
      task.flags |= Task::partial;
      task.output = term(split);
      return task;
    }
    task.flags |= whole.finish;
    if (reduces) task.terms = {term(1), whole.splits - 1};
    if (whole.mask != nowhere) task.mask = place_of(whole.mask) + task.tile * rows;
    if (whole.stage.output != nowhere) {
      task.flags |= whole.stage.sends ? Task::sends : Task::publishes;
      task.output = place_of(whole.stage.output) + task.tile * rows;
    }
    if (whole.stage.saved >= 0 && (whole.divided || warp % tiling_.cluster == rank)) {
      task.flags |= Task::saves;
      task.saved = whole.stage.saved + task.tile;
    }
    return task;
  }

  /// Each group takes as many of the next tiles as it can.
  void add_groups() {
    std::vector<int> columns;
    int count = max_warps;
    const auto is_new = [&](int column) { return std::ranges::count(columns, column) == 0; };
    for (ParameterTile tile : layout_.parameter_tiles) {
      if (count == max_warps ||
          std::ssize(columns) + int{is_new(tile.left)} + int{is_new(tile.right)} >
              TileGroup::max_columns) {
        std::ranges::fill(layout_.groups.emplace_back().columns, -1);
        columns.clear();
        count = 0;
      }
      for (int* column : {&tile.left, &tile.right}) {
        if (is_new(*column)) columns.push_back(*column);
        *column = static_cast<int>(std::ranges::find(columns, *column) - columns.begin());
      }
      std::ranges::copy(columns, layout_.groups.back().columns);
      layout_.groups.back().parameter_tiles[count++] = tile;
    }
  }

  Layout& layout_;
  const Tiling& tiling_;
  StageList list_;
  std::vector<Place> places_;   ///< There is one for each matrix.
  std::vector<int> staged_at_;  ///< For each stage, its weights' place in shared memory, or -1.
  int shared_tiles_ = 0;
};

}  // namespace

void lay_out_tiled(Layout& layout) { TiledLayout(layout).finish(); }

}  // namespace matchstick::detail::fused
