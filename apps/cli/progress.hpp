#pragma once

#include <chrono>
#include <matchstick/core/summary.hpp>

namespace matchstick::cli {

/// Shows training on standard error: as one live bar on a terminal, and else as up to 100 lines.
class Progress {
 public:
  /// With `many` members, it counts percent in place of epochs.
  Progress(Index epochs, bool many);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Leaves the last state of the bar on a line of its own.
  ~Progress();

  void within_epoch(double share);
  void after_epoch(const EpochReport& report);

 private:
  using Clock = std::chrono::steady_clock;

  std::string count_text() const;
  void draw(double parts_done);

  bool live_;
  bool many_;
  Index parts_;  ///< epochs, or 100
  Index finished_ = 0;
  std::optional<Index> resumed_;  ///< parts that were finished before this command
  std::string status_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace matchstick::cli
