#pragma once

#include <chrono>
#include <matchstick/core/summary.hpp>

namespace matchstick::cli {

/// Shows training on standard error: as a live bar on a terminal, or else as up to 100 lines.
class Progress {
 public:
  /// With `many` networks, as in an ensemble or a sweep, it counts percent instead of epochs.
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
  void draw(double count);

  bool live_;
  bool counts_percent_;
  Index total_;  ///< The number of epochs, or 100.
  Index finished_ = 0;
  std::optional<Index> resumed_;  ///< The count that was reached before this command began.
  std::string status_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_;
};

}  // namespace matchstick::cli
