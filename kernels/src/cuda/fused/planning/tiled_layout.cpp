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
    place_matrices();
    for (TileOp op : list_.ops) {
      op.place = place_of(op.place);
      layout_.ops.push_back(op);
    }
    const int task_bytes = add_programs() * int{sizeof(Task)};
    const int stage_bytes = stages * int{sizeof(Stage)};
    tables.program_bytes =
        task_bytes + stage_bytes + static_cast<int>(list_.ops.size() * sizeof(TileOp));
    const int table_bytes = tables.program_bytes + 2 * stages * int{sizeof(std::uint64_t)};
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

  /// Deals each block's tasks round its warps, so that a warp's next task is as late as it can be.
  /// Returns the length of a block's table of tasks.
  int add_programs() {
    std::vector<std::vector<Task>> programs(tiling_.cluster);
    int longest = 0;
    for (int rank = 0; rank < tiling_.cluster; ++rank) {
      for (int s = 0; s < layout_.tiled.stage_count; ++s) add_stage(rank, s, programs[rank]);
      longest = std::max(longest, static_cast<int>(programs[rank].size()));
    }
    const int length = longest + tiling_.warps;
    for (std::vector<Task>& tasks : programs) {
      tasks.resize(length);
      layout_.tasks.insert(layout_.tasks.end(), tasks.begin(), tasks.end());
    }
    return length;
  }

  void add_stage(int rank, int s, std::vector<Task>& tasks) {
    const WholeStage& whole = list_.stages[s];
    const Span share = share_of(whole, rank);
    Stage stage = whole.stage;
    for (Place* place : {&stage.values, &stage.second, &stage.third, &stage.output})
      *place = place_of(*place);
    stage.received_tiles = tiles_sent_by(whole);
    const auto add_team = [&](int of_stage, int wanted) {
      const int warps = std::min(wanted, tiling_.warps);
      for (int i = 0; i < warps; ++i)
        tasks.push_back({.flags = Task::by_rows, .tiles = warps, .stage = of_stage, .tile = i});
      stage.arrivals += warps;
    };
    const int rows = tiling_.row_tiles * tile_side;
    if (stage.kind == Stage::Kind::gather) {
      stage.span = share;
      const int tiles = share.count + tiles_for(layout_.network.widths.back());
      stage.arrivals = std::min(tiles * tiling_.row_tiles, tiling_.warps);
    } else if (stage.kind == Stage::Kind::loss) {
      layout_.tiled.loss_stage = s;
      if (rank > 0) stage.saved = -1;
      add_team(s, rows * lanes_for_loss(stage.width) / lanes);
    } else if (stage.kind != Stage::Kind::product) {
      add_team(s, rows / 2);
    } else if (share.count == 0) {
      add_team(s, 1);
    } else if (whole.finish == Task::fans_out) {
      for (int tile = 0; tile < share.count; tile += fan_out_tiles, ++stage.arrivals)
        tasks.push_back(fan_out_task_of(whole, s, rank, tile));
    } else {
      for (int i = 0; i < std::min(share.count * whole.splits, tiling_.warps); ++i) {
        const Task& task = tasks.emplace_back(task_of(whole, s, rank, i));
        const bool is_term = (task.flags & Task::reduces) != 0 && (task.flags & Task::partial) != 0;
        (is_term ? stage.term_arrivals : stage.arrivals) += task.tiles;
      }
    }
    if (const WholeStage& gather = list_.stages[0]; s == 1 && gather.stage.saved >= 0)
      add_team(0, divide_up(share_of(gather, rank).count * tiling_.row_tiles, 2));
    layout_.stages.push_back(stage);
  }

  Task fan_out_task_of(const WholeStage& whole, int s, int rank, int tile) const {
    const bool saves = tile / fan_out_tiles % tiling_.cluster == rank;
    return {.flags = Task::fans_out | (saves ? Task::saves : 0U),
            .tiles = std::min(fan_out_tiles, whole.tiles() - tile),
            .weights = whole.packed + tile,
            .stage = s,
            .input = place_of(whole.input),
            .output = place_of(whole.stage.output) + tile,
            .mask = place_of(whole.mask) + tile,
            .saved = whole.stage.saved + tile};
  }

  /// Returns the task of the i-th warp that has a part in a product.
  Task task_of(const WholeStage& whole, int s, int rank, int i) const {
    const Span share = share_of(whole, rank);
    const bool reduces = whole.splits > 1 && whole.finish != Task::partial;
    Task task{.flags = reduces ? Task::reduces : 0U, .stage = s};
    const int rows = tiling_.row_tiles;
    const int index = i % share.count;
    const int split = i / share.count;
    const int depth = divide_up(whole.depth, whole.splits);
    task.tile = share.first + index;
    task.tiles = divide_up(share.count - index, tiling_.warps);
    task.depth = std::min(depth, whole.depth - split * depth);
    task.weights = whole.packed + task.tile * whole.row_length() + split * depth;
    if (whole.depth > 0) task.input = place_of(whole.input) + split * depth * rows;
    if (whole.biased && split + 1 == whole.splits) task.flags |= Task::biased;

    const auto term = [&](int k) {
      return place_of(whole.terms) + 2 * (index * whole.splits + k) * rows;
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
    if (whole.stage.saved >= 0 && (whole.divided || index % tiling_.cluster == rank)) {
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
  std::vector<Place> places_;  ///< There is one for each matrix.
  int shared_tiles_ = 0;
};

}  // namespace

void lay_out_tiled(Layout& layout) { TiledLayout(layout).finish(); }

}  // namespace matchstick::detail::fused
