#pragma once

#include <optional>
#include <string>

namespace matchstick::detail {

/// The processes of a job, which divide a run's members among them. Rank 0 keeps the run folder.
/// One thread at a time may use it.
class Ranks {
 public:
  virtual ~Ranks() = default;

  int rank = 0;
  int count = 1;
  int local_rank = 0;  ///< these two are among the processes on this machine
  int local_count = 1;

  /// Every rank calls it, and gets rank 0's bytes.
  virtual std::string broadcast(std::string bytes) = 0;
  virtual void send_to_first(std::string bytes) = 0;
  /// On rank 0: the next message, if one has come.
  virtual std::optional<std::string> receive() = 0;
  /// Leaves the job. With a status other than 0, it ends every rank.
  virtual void leave(int status) = 0;
};

/// Set by the command when it is one of several processes.
inline Ranks* ranks = nullptr;

inline bool is_first_rank() { return ranks == nullptr || ranks->rank == 0; }

}  // namespace matchstick::detail
