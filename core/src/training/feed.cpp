#include "core/src/training/feed.hpp"

#include <numeric>

#include "kernels/src/operations/batches.hpp"
#include "kernels/src/runtime/backend.hpp"

namespace matchstick::detail {
namespace {

std::array<ConstView, 3> parts_of(const Rows& rows) {
  return {rows.inputs, rows.targets, rows.weights};
}

Buffer counting(Stream& stream, Index count) {
  std::vector<std::int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  Buffer buffer(stream.device(), Scalar::int32, count, 1);
  transfer(stream, buffer.view(), {numbers.data(), count, 1});
  stream.synchronize();
  return buffer;
}

}  // namespace

Feed::Feed(Stream& stream, const Rows& data, Index rows_per_run) : stream_(stream), data_(data) {
  const Device device = stream.device();
  if (data.inputs.device == device) {
    order_ = counting(stream, rows());
    return;
  }
  order_ = counting(host_.emplace(), rows());
  plain_order_ = counting(stream, rows_per_run);
  copies_.emplace(device);
  for (Slot& slot : slots_) {
    for (std::size_t i = 0; i < slot.pinned.size(); ++i) {
      const ConstView part = parts_of(data)[i];
      if (part.empty()) continue;
      slot.on_device[i] = Buffer(device, part.scalar, rows_per_run, part.columns);
      slot.pinned[i] = backend_for(device).allocate_pinned(
          device, rows_per_run * part.columns * size_of(part.scalar));
    }
  }
}

void Feed::shuffle(std::uint64_t seed, Index epoch) {
  random_permutation(host_ ? *host_ : stream_, order_.view(), {seed, shuffle_sequence}, epoch);
}

Feed::Run Feed::run(Index first, Index count) {
  const ConstView order = order_.view().slice_rows(first, count);
  return host_ ? streamed(order) : Run{data_, order};
}

Feed::Run Feed::streamed(ConstView order) {
  Slot& slot = slots_[runs_++ % slots_.size()];
  std::array<View, 3> gathered;
  for (std::size_t i = 0; i < gathered.size(); ++i) {
    const ConstView part = parts_of(data_)[i];
    if (part.empty()) continue;
    gathered[i] = {slot.pinned[i].get(), part.scalar, order.rows, part.columns};
    gather_rows(*host_, gathered[i], part, order);
  }
  // This frees the other slot's pinned memory for the next call, and this slot's buffers for now.
  copies_->synchronize();
  std::array<View, 3> copied;
  for (std::size_t i = 0; i < copied.size(); ++i) {
    if (gathered[i].empty()) continue;
    copied[i] = slot.on_device[i].view().slice_rows(0, order.rows);
    transfer(*copies_, copied[i], gathered[i]);
  }
  stream_.wait_for(*copies_);
  copies_->wait_for(stream_);  // for the run before, and not for this one, which comes after
  return {{copied[0], copied[1], copied[2]}, plain_order_.view().slice_rows(0, order.rows)};
}

}  // namespace matchstick::detail
