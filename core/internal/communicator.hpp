#pragma once

#include <optional>
#include <string>

#include "core/internal/rank.hpp"

namespace matchstick {
class Config;
class Trainer;
}  // namespace matchstick

namespace matchstick::detail {

/// Connects the processes that share an experiment. Rank 0 is the root, which writes the run
/// folder, and the others are workers. One thread at a time may use a communicator.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual Rank rank() const = 0;
  bool is_root() const { return rank().number == 0; }

  /// Sends a message to another rank. It may wait until that rank receives a long one.
  virtual void send(int destination, std::string message) = 0;
  /// Returns the next message from any rank, if one has arrived. Each rank's come in order.
  virtual std::optional<std::string> receive() = 0;
  /// Leaves the job. An exit status other than 0 ends every rank.
  virtual void leave(int status) = 0;
};

/// The communicator of a process that works alone.
Communicator& single_process();

/// Makes a trainer that reads the config's files and trains this rank's share of the members. On a
/// worker, `fit` passes its results and errors to the root, and returns an empty summary. The
/// communicator must outlive the trainer.
Trainer distributed_trainer(const Config& config, bool sweep, Communicator& communicator);

}  // namespace matchstick::detail
