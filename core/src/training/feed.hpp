#pragma once

#include <array>

#include "core/src/model/evaluator.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Gives an engine an epoch's rows, a chunk at a time. Rows that are on the host while the engine
/// is on a GPU are *streamed*: the host's threads gather a chunk into pinned memory, and a second
/// stream copies it across, while the chunk before it trains. The order is the same either way.
class Feed {
 public:
  /// The rows of `data` that `order` lists, in a column for each member, all on the device.
  struct Chunk {
    EncodedRows data;
    ConstView order;
  };

  /// The stream and the data must outlive it. The members have as many rows each, and there is only
  /// one if they are streamed.
  Feed(Stream& stream, const EncodedRows& data, std::span<const Member> members,
       Index rows_per_chunk);

  Index rows() const { return order_.view().columns; }
  /// Settles the epoch's order.
  void start_epoch(Index epoch);
  /// Work that is enqueued before the next call may use the result.
  Chunk chunk(Index first, Index count);

 private:
  /// One of two chunks that are on their way at once.
  struct Slot {
    std::array<std::shared_ptr<void>, 3> pinned;
    std::array<Buffer, 3> on_device;
  };

  Chunk streamed(ConstView order);

  Stream& stream_;
  EncodedRows data_;
  std::vector<std::uint64_t> seeds_;  ///< none if the rows are not shuffled
  Buffer order_;  ///< these three are beside the data, with a row for each member
  Buffer keys_;
  Buffer folds_;        ///< the rows to shuffle, unless they are all
  Buffer plain_order_;  ///< of a streamed chunk, on the device
  std::array<Slot, 2> slots_;
  std::size_t chunks_ = 0;
  std::optional<Stream> host_;
  std::optional<Stream> copies_;  ///< last, so that it is waited for before the slots go
};

}  // namespace matchstick::detail
