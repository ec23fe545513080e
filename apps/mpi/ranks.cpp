// `Ranks` over MPI. It is a module of its own, which the command loads only when it is one of
// several processes, so that MPI is optional and costs no time otherwise. MPI's own error handler
// ends the job if a call fails.

#include "core/src/experiment/ranks.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdint>

namespace {

/// Calls `move(data, count)` on the size of the bytes, which it may change, and then on pieces of
/// them that an int can count.
template <class Move>
void in_pieces(std::string& bytes, const Move& move) {
  constexpr std::uint64_t piece = 1U << 30U;
  std::uint64_t size = bytes.size();
  move(&size, static_cast<int>(sizeof size));
  bytes.resize(size);
  for (std::uint64_t first = 0; first < size; first += piece) {
    move(&bytes[first], static_cast<int>(std::min(piece, size - first)));
  }
}

int asked(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int answer = 0;
  question(communicator, &answer);
  return answer;
}

class MpiRanks final : public matchstick::detail::Ranks {
 public:
  MpiRanks() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    rank = asked(MPI_Comm_rank, MPI_COMM_WORLD);
    count = asked(MPI_Comm_size, MPI_COMM_WORLD);
    local_rank = asked(MPI_Comm_rank, machine);
    local_count = asked(MPI_Comm_size, machine);
    MPI_Comm_free(&machine);
  }

  std::string broadcast(std::string bytes) override {
    in_pieces(bytes,
              [](void* data, int size) { MPI_Bcast(data, size, MPI_BYTE, 0, MPI_COMM_WORLD); });
    return bytes;
  }

  void send_to_first(std::string bytes) override {
    in_pieces(bytes,
              [](void* data, int size) { MPI_Send(data, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD); });
  }

  std::optional<std::string> receive() override {
    int waiting = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
    if (waiting == 0) return std::nullopt;
    std::string bytes;
    in_pieces(bytes, [&](void* data, int size) {
      MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
    return bytes;
  }

  void leave(int status) override {
    status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
  }
};

}  // namespace

/// Null if this MPI can't be called from more than one thread.
extern "C" matchstick::detail::Ranks* matchstick_join_ranks() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  static MpiRanks ranks;
  return provided >= MPI_THREAD_SERIALIZED ? &ranks : nullptr;
}
