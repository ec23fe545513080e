#include "core/src/training/feed.hpp"

#include <numeric>

#include "kernels/internal/backend.hpp"
#include "kernels/internal/batches.hpp"
#include "kernels/internal/store.hpp"

namespace matchstick::detail {
namespace {

std::array<ConstView, 3> parts_of(const EncodedRows& rows) {
  return {rows.inputs, rows.targets, rows.weights};
}

/// Uploads a list of row numbers for each member.
Buffer list_rows(Stream& stream, std::span<const Member> members, Index count) {
  std::vector<std::int32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  Buffer lists(stream.device(), Scalar::int32, std::ssize(members), count);
  for (Index k = 0; k < std::ssize(members); ++k) {
    const auto& rows = members[k].fold != nullptr ? members[k].fold->train : all;
    transfer(stream, lists.view().slice_rows(k, 1), {rows.data(), 1, count});
  }
  stream.synchronize();
  return lists;
}

}  // namespace

Feed::Feed(Stream& stream, const EncodedRows& data, std::span<const Member> members,
           Index rows_per_chunk)
    : stream_(stream), data_(data) {
  const Device device = stream.device();
  Stream& data_stream = data.inputs.device == device ? stream : host_.emplace();
  const Index count = members[0].rows();
  if (members[0].training().flag("shuffle")) {
    for (const Member& member : members) seeds_.push_back(member.seed());
    order_ = Buffer(data_stream.device(), Scalar::int32, std::ssize(members), count);
    keys_ = Buffer(data_stream.device(), Scalar::int32, std::ssize(members),
                   std::tuple_size_v<PermutationKey>);
    if (members[0].fold != nullptr) folds_ = list_rows(data_stream, members, count);
  } else {
    order_ = list_rows(data_stream, members, count);
  }
  if (!host_ && data.one_hot == nullptr) return;
  plain_order_ = list_rows(stream, std::array{Member{}}, rows_per_chunk);
  if (host_) copies_.emplace(device);
  for (Slot& slot : std::span(slots_).first(host_ ? 2 : 1)) {
    for (std::size_t i = 0; i < slot.pinned.size(); ++i) {
      const ConstView part = parts_of(data)[i];
      if (part.empty()) continue;
      const Index width = i == 0 && data.one_hot != nullptr ? data.one_hot->width : part.columns;
      slot.on_device[i] = Buffer(device, part.scalar, rows_per_chunk, width);
      if (!host_) continue;
      slot.pinned[i] = backend_for(device).allocate_pinned(
          device, rows_per_chunk * width * size_of(part.scalar));
    }
  }
}

void Feed::start_epoch(Index epoch) {
  if (seeds_.empty()) return;
  Stream& data_stream = host_ ? *host_ : stream_;
  std::vector<PermutationKey> keys;
  keys.reserve(seeds_.size());
  for (const std::uint64_t seed : seeds_)
    keys.push_back(permutation_key({seed, shuffle_sequence}, epoch));
  store(data_stream, keys_.view().data, std::as_bytes(std::span(keys)));
  permute_rows(data_stream, order_.view(), keys_.view(), folds_.view());
}

Feed::Chunk Feed::chunk(Index first, Index count) {
  const ConstView order = order_.view().slice_columns(first, count).transposed();
  if (host_) return streamed(order);
  return data_.one_hot != nullptr ? expanded(order) : Chunk{data_, order};
}

void Feed::gather(std::size_t part, View out, ConstView order) {
  if (part == 0 && data_.one_hot != nullptr) return data_.one_hot->expand(out, data_.inputs, order);
  gather_rows(host_ ? *host_ : stream_, out, parts_of(data_)[part], order);
}

Feed::Chunk Feed::expanded(ConstView order) {
  std::array<View, 3> gathered;
  for (std::size_t i = 0; i < gathered.size(); ++i) {
    if (parts_of(data_)[i].empty()) continue;
    gathered[i] = slots_[0].on_device[i].view().slice_rows(0, order.rows);
    gather(i, gathered[i], order);
  }
  return {{gathered[0], gathered[1], gathered[2]},
          plain_order_.view().slice_columns(0, order.rows).transposed()};
}

Feed::Chunk Feed::streamed(ConstView order) {
  Slot& slot = slots_[chunks_++ % slots_.size()];
  std::array<View, 3> gathered;
  for (std::size_t i = 0; i < gathered.size(); ++i) {
    const ConstView part = parts_of(data_)[i];
    if (part.empty()) continue;
    gathered[i] = {slot.pinned[i].get(), part.scalar, order.rows, slot.on_device[i].view().columns};
    gather(i, gathered[i], order);
  }
  // After this wait, the next call may refill the other slot's pinned memory, and this call may
  // overwrite this slot's device buffers.
  copies_->synchronize();
  std::array<View, 3> copied;
  for (std::size_t i = 0; i < copied.size(); ++i) {
    if (gathered[i].empty()) continue;
    copied[i] = slot.on_device[i].view().slice_rows(0, order.rows);
    transfer(*copies_, copied[i], gathered[i]);
  }
  stream_.wait_for(*copies_);
  // This waits for the previous chunk's steps only, since this chunk's are not enqueued yet.
  copies_->wait_for(stream_);
  return {{copied[0], copied[1], copied[2]},
          plain_order_.view().slice_columns(0, order.rows).transposed()};
}

}  // namespace matchstick::detail
