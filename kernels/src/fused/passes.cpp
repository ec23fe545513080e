#include "kernels/src/fused/passes.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/store.hpp"

namespace matchstick::detail::fused {

Tile* Passes::add_tiles(Index count) {
  buffers_.emplace_back(stream_.device(), Scalar::bfloat16, count, tile_side * tile_side);
  return static_cast<Tile*>(buffers_.back().view().data);
}

template <class T>
T* Passes::add_table(std::span<const T> table) {
  if (table.empty()) return nullptr;
  const auto bytes = static_cast<Index>(table.size_bytes());
  void* copy = add_tiles((bytes - 1) / tile_bytes + 1);
  stream_.queue().copy_rows(copy, bytes, table.data(), bytes, 1, bytes);
  stream_.synchronize();
  return static_cast<T*>(copy);
}

Passes::Passes(Stream& stream, Plan plan, std::vector<Member> members, const StepState* states,
               bool classes)
    : stream_(stream), plan_(std::move(plan)), members_(static_cast<int>(members.size())) {
  const Tiling& tiling = plan_.tiling;
  const Index tiles_each = plan_.packed_tiles + plan_.trace_tiles;
  Tile* next = add_tiles(members_ * tiles_each);
  for (Member& member : members) {
    member.trace = next;
    member.packed = next + plan_.trace_tiles * lanes;
    next += tiles_each * lanes;
  }
  constexpr Index tile_size = Index{tile_side} * tile_side;
  const Index column = plan_.trace_pitch * tile_size;
  ops::fill(stream,
            buffers_.back()
                .view()
                .reshaped(members_, tiles_each * tile_size)
                .slice_columns(ones_column * column, column),
            1);
  source_ = add_table<Source>(std::vector<Source>(1));
  step_ = {.members = add_table<Member>(members),
           .source = source_,
           .states = states,
           .stages = add_table<Stage>(plan_.stages),
           .jobs = add_table<Job>(plan_.jobs),
           .patches = add_table<Patch>(plan_.patches),
           .layers = static_cast<int>(plan_.shape.layers.size()),
           .cluster = tiling.cluster,
           .shared_tiles = plan_.shared_tiles / tiling.row_tiles(),
           .job_count = static_cast<int>(plan_.jobs.size()),
           .weight_jobs = plan_.weight_jobs,
           .splits = tiling.splits,
           .trace_pitch = plan_.trace_pitch,
           .classes = classes,
           .softmax = plan_.shape.softmax,
           .shared_state = tiling.shared_state};
}

void Passes::pack() { kernels->pack(stream_, step_, members_); }

void Passes::read_from(const Source& source) {
  store(stream_, source_, std::as_bytes(std::span(&source, 1)));
}

void Passes::enqueue_run(Index rows) {
  const Tiling& tiling = plan_.tiling;
  const Index rows_at_once = tiling.form == Form::whole ? rows : plan_.shape.batch_size;
  for (Step step = step_; step.first < rows; step.first += rows_at_once, ++step.index) {
    step.rows_left = static_cast<int>(std::min(rows_at_once, rows - step.first));
    step.rows = static_cast<int>(std::min<Index>(plan_.shape.batch_size, step.rows_left));
    const int groups = (tiles_for(step.rows) - 1) / tiling.row_tiles() + 1;
    step.blocks = tiling.holds_weights() ? tiling.blocks : groups * tiling.cluster;
    kernels->train(stream_, plan_, step, members_);
  }
}

}  // namespace matchstick::detail::fused
