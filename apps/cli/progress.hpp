#pragma once

#include <chrono>
#include <matchstick/core/summary.hpp>

namespace matchstick::cli {

/// Shows training on standard error: as one live bar on a terminal, and else as up to 100 lines.
class Progress {
 public:
  explicit Progress(Index epochs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Leaves the last state of the bar on a line of its own.
  ~Progress();

  void within_epoch(double share);
  void after_epoch(const EpochReport& report);

 private:
  using Clock = std::chrono::steady_clock;

  void draw(double epochs_done);

  bool live_;
  Index epochs_;
  Index finished_ = 0;
  Index resumed_ = 0;  ///< epochs that were finished before this command
  std::string status_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace matchstick::cli
