#include "core/src/training/run_folder.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "core/src/model/summary_json.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view live_history_name = "history.jsonl.live";
constexpr std::array all_names{model_file_name, checkpoint_name, config_name,
                               history_name,    report_name,     summary_name};

bool exists(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored);
}

/// The system lets go of the lock however the process ends.
OpenFolder make_and_lock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("can't make the folder {}: {}", folder.string(), error.message());
  OpenFolder open(folder);
  if (flock(open.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    reject("{} is in use by another run; wait for it, or choose another output", folder.string());
  }
  return open;
}

}  // namespace

void check_folder_is_free(const fs::path& folder, ExistingRun existing) {
  for (const std::string_view name : all_names) {
    if (existing == ExistingRun::refuse && detail::exists(folder / name)) {
      reject("{} already holds a run ({}); choose another output, or pass --overwrite or --resume",
             folder.string(), name);
    }
  }
}

RunFolder::RunFolder(fs::path folder, ExistingRun existing)
    : folder_(std::move(folder)), lock_(make_and_lock(folder_)) {
  check_folder_is_free(folder_, existing);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (live_history_.is_open()) fs::remove(path(live_history_name), ignored);
}

bool RunFolder::has(std::string_view name) const { return detail::exists(path(name)); }

bool RunFolder::has_results() const {
  return std::ranges::all_of(all_names, [&](std::string_view name) { return has(name); });
}

void RunFolder::start_history(const std::string& earlier) {
  live_history_.open(path(live_history_name));
  if (!live_history_) fail("can't write in {}: {}", folder_.string(), last_error());
  live_history_ << earlier << std::flush;
}

std::string RunFolder::add_epoch(const EpochReport& report) {
  std::string line = history_line(report);
  live_history_ << line << std::flush;
  return line;
}

void RunFolder::write(const Files& files, const std::vector<std::string_view>& stale) {
  std::deque<OutputFile> written;
  for (const auto& [name, bytes] : files) {
    written.emplace_back(path(name)).write(bytes);
    written.back().sync();
  }
  for (const std::string_view name : stale) fs::remove(path(name));
  for (OutputFile& file : written) file.finish();
}

}  // namespace matchstick::detail
