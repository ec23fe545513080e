// The communicator over MPI. It is a module that the command loads only when it is one of several
// processes, so MPI is optional and costs nothing otherwise. If a call fails, MPI's own error
// handler ends the job.

#include "core/internal/communicator.hpp"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

namespace {

using matchstick::detail::Communicator;
using matchstick::detail::Rank;

/// Calls `transfer(data, size)` on the message's length, and then on pieces of the message that an
/// int can count. For a receiver, the first call sets the length.
template <class Transfer>
void transfer_in_pieces(std::string& message, const Transfer& transfer) {
  constexpr std::uint64_t piece = 1U << 30U;
  std::uint64_t size = message.size();
  transfer(&size, static_cast<int>(sizeof size));
  message.resize(size);
  for (std::uint64_t first = 0; first < size; first += piece) {
    transfer(&message[first], static_cast<int>(std::min(piece, size - first)));
  }
}

/// Counts the machine's ranks that may run on any of this one's cores. A launcher often binds each
/// rank to cores of its own.
int count_core_sharers(MPI_Comm machine) {
  int count = 0;
  MPI_Comm_size(machine, &count);
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) != 0) std::memset(&own, 0xff, sizeof own);
  std::vector<cpu_set_t> all(count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  return static_cast<int>(std::ranges::count_if(all, [&](cpu_set_t cores) {
    CPU_AND(&cores, &cores, &own);
    return CPU_COUNT(&cores) > 0;
  }));
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_.number);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_.count);
    MPI_Comm_rank(machine, &rank_.local_number);
    rank_.core_sharers = count_core_sharers(machine);
    MPI_Comm_free(&machine);
  }

  Rank rank() const override { return rank_; }

  void send(int destination, std::string message) override {
    transfer_in_pieces(message, [&](void* data, int size) {
      MPI_Send(data, size, MPI_BYTE, destination, 0, MPI_COMM_WORLD);
    });
  }

  std::optional<std::string> receive() override {
    int has_message = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, &status);
    if (has_message == 0) return std::nullopt;
    std::string message;
    transfer_in_pieces(message, [&](void* data, int size) {
      MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
    return message;
  }

  void leave(int status) override {
    if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
    // Open MPI's launcher can crash if one rank aborts while another is in MPI_Finalize. So a rank
    // first waits until all have succeeded, and sleeps, since the others may need its core.
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; done == 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    MPI_Finalize();
  }

 private:
  Rank rank_;
};

}  // namespace

/// Joins the job. Returns null if this MPI can't be called from more than one thread.
extern "C" Communicator* matchstick_join_mpi_job() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  static MpiCommunicator communicator;
  return provided >= MPI_THREAD_SERIALIZED ? &communicator : nullptr;
}
