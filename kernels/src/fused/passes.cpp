#include "kernels/src/fused/passes.hpp"

#include <matchstick/kernels/copy.hpp>

#include "kernels/src/operations/store.hpp"
#include "kernels/src/runtime/backend.hpp"

namespace matchstick::detail::fused {

Tile* Passes::add_tiles(Index count) {
  buffers_.emplace_back(stream_.device(), Scalar::bfloat16, count, tile_side * tile_side);
  return static_cast<Tile*>(buffers_.back().view().data);
}

template <class T>
T* Passes::add_table(std::span<const T> table) {
  const auto bytes = static_cast<Index>(table.size_bytes());
  void* copy = add_tiles((bytes - 1) / tile_bytes + 1);
  stream_.queue().copy_rows(copy, bytes, table.data(), bytes, 1, bytes);
  stream_.synchronize();
  return static_cast<T*>(copy);
}

Passes::Passes(Stream& stream, Plan plan, std::vector<Member> members, bool classes)
    : stream_(stream), plan_(std::move(plan)), members_(static_cast<int>(members.size())) {
  const int row_tiles = tiles_for(plan_.shape.batch_size);
  for (Member& member : members) {
    member.packed = add_tiles(plan_.packed_tiles);
    member.trace = add_tiles(plan_.trace_tiles);
    if (plan_.tiling.form == Form::resident) continue;
    ops::fill(stream, buffers_.back().view().slice_rows(Index{ones_column} * row_tiles, row_tiles),
              1);
  }
  source_ = add_table<Source>(std::vector<Source>(1));
  step_ = {.members = add_table<Member>(members),
           .source = source_,
           .stages = add_table<Stage>(plan_.stages),
           .jobs = add_table<Job>(plan_.jobs),
           .layers = static_cast<int>(plan_.shape.layers.size()),
           .cluster = plan_.tiling.cluster,
           .job_count = static_cast<int>(plan_.jobs.size()),
           .splits = plan_.tiling.splits,
           .trace_pitch = row_tiles,
           .classes = classes,
           .softmax = plan_.shape.softmax};
}

void Passes::pack() { kernels->pack(stream_, step_, members_); }

void Passes::read_from(const Source& source) {
  store(stream_, source_, std::as_bytes(std::span(&source, 1)));
}

void Passes::enqueue_step(Index index, Index rows) {
  Step step = step_;
  step.index = static_cast<int>(index);
  step.first = index * plan_.shape.batch_size;
  step.rows = static_cast<int>(rows);
  step.blocks = plan_.tiling.form == Form::resident ? plan_.tiling.blocks
                                                    : tiles_for(rows) * plan_.tiling.cluster;
  kernels->train(stream_, plan_, step, members_);
}

}  // namespace matchstick::detail::fused
