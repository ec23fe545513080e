#include "apps/cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <matchstick/kernels/detail/rounding.hpp>

#include "apps/cli/output.hpp"

namespace matchstick::cli {
namespace {

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string status_of(const EpochReport& report) {
  std::string status;
  if (report.candidate) status += fmt::format("candidate {}  ", *report.candidate);
  if (report.member) status += fmt::format("member {}  ", *report.member);
  status += fmt::format("loss {:.4g}", report.loss);
  if (const std::optional<Scores>& scores = report.validation) {
    status += fmt::format("  validation {:.4g}", scores->loss);
    if (scores->accuracy) status += fmt::format("  accuracy {:.4f}", *scores->accuracy);
    if (scores->rmse) status += fmt::format("  rmse {:.5g}", *scores->rmse);
  }
  return status;
}

}  // namespace

Progress::Progress(Index epochs, bool many)
    : live_(isatty(STDERR_FILENO) != 0), counts_percent_(many), total_(many ? 100 : epochs) {}

Progress::~Progress() {
  if (!live_ || last_drawn_ == Clock::time_point()) return;
  draw(static_cast<double>(finished_));
  tell("\n");
}

void Progress::within_epoch(double share) {
  constexpr std::chrono::milliseconds between_frames(80);
  if (live_ && Clock::now() - last_drawn_ >= between_frames)
    draw(static_cast<double>(finished_) + (counts_percent_ ? 0 : share));
}

void Progress::after_epoch(const EpochReport& report) {
  const Index finished = counts_percent_ ? std::lround(100 * report.progress) : report.epoch;
  if (!resumed_) resumed_ = counts_percent_ ? finished : finished - 1;
  if (finished <= finished_) return;
  finished_ = finished;
  status_ = status_of(report);
  constexpr Index max_lines = 100;
  if (!live_ && (total_ - finished) % detail::divide_up(total_, max_lines) == 0) {
    tell(fmt::format("{}{}  {}\n", counts_percent_ ? "" : "epoch ", count_text(), status_));
  }
}

std::string Progress::count_text() const {
  return counts_percent_ ? fmt::format("{}%", finished_) : fmt::format("{}/{}", finished_, total_);
}

void Progress::draw(double count) {
  constexpr int bar_width = 16;
  last_drawn_ = Clock::now();
  const double done = count / static_cast<double>(total_);
  const double elapsed = std::chrono::duration<double>(last_drawn_ - start_).count();
  const double done_since_start =
      done - static_cast<double>(resumed_.value_or(0)) / static_cast<double>(total_);
  const long left = done_since_start > 0 ? std::lround(elapsed * (1 - done) / done_since_start) : 0;
  const std::string bar(static_cast<std::size_t>(done * bar_width), '#');
  const std::string line = fmt::format("[{:.<{}}] {}  {}:{:02} left  {}", bar, bar_width,
                                       count_text(), left / 60, left % 60, status_);
  tell("\r" + line.substr(0, terminal_width() - 1) + "\x1b[K");
}

}  // namespace matchstick::cli
