#pragma once

#include <array>

#include "core/src/model/evaluator.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Gives an engine an epoch's rows, a chunk at a time. Rows that are on the host while the engine
/// is on a GPU are *streamed*: the host's threads gather a chunk into pinned memory, and a second
/// stream copies it across, while the chunk before it trains. Rows that hold their categories as
/// indices become one-hot a chunk at a time. The order is always the same.
class Feed {
 public:
  /// The rows of `data` that `order` lists, in a column for each member, all on the device.
  struct Chunk {
    EncodedRows data;
    ConstView order;
  };

  /// The stream and the data must outlive the feed. The members must have equal numbers of rows.
  /// Streamed or expanded data can feed only one member.
  Feed(Stream& stream, const EncodedRows& data, std::span<const Member> members,
       Index rows_per_chunk);

  Index rows() const { return order_.view().columns; }
  /// Shuffles the rows for an epoch, if the config asks for that.
  void start_epoch(Index epoch);
  /// Returns `count` rows of the epoch. Work that is enqueued before the next call may use them.
  Chunk chunk(Index first, Index count);

 private:
  /// The buffers of one streamed chunk. Two chunks are in flight at a time.
  struct Slot {
    std::array<std::shared_ptr<void>, 3> pinned;
    std::array<Buffer, 3> on_device;
  };

  /// Gathers one part of the rows on the host: 0 is the inputs, 1 the targets and 2 the weights.
  void gather(std::size_t part, View out, ConstView order);
  Chunk expanded(ConstView order);
  Chunk streamed(ConstView order);

  Stream& stream_;
  EncodedRows data_;
  std::vector<std::uint64_t> seeds_;  ///< It is empty if the rows are not shuffled.
  // These three are on the same device as the data, and have a row for each member.
  Buffer order_;
  Buffer keys_;
  Buffer folds_;  ///< The rows to shuffle. It is empty if each member trains on all of them.

  Buffer
      plain_order_;  ///< The order 0, 1, 2 and so on, since a streamed chunk is already shuffled.
  std::array<Slot, 2> slots_;
  std::size_t chunks_ = 0;
  std::optional<Stream> host_;
  std::optional<Stream>
      copies_;  ///< It is last, so that its copies end before the slots are freed.
};

}  // namespace matchstick::detail
