#include "core/src/experiment/run_folder.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <deque>

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view live_history_name = "history.jsonl.live";
constexpr std::array all_names{summary_name, report_name,  checkpoint_name, model_file_name,
                               config_name,  history_name, leaderboard_name};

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

bool RunFolder::has_results(const Files& files) const {
  return has(summary_name) && has(report_name) && std::ranges::all_of(files, [&](const auto& file) {
           return has(file.first) &&
                  (file.first != model_file_name || read_file(path(file.first)) == file.second);
         });
}

void RunFolder::start_history(const std::string& earlier) {
  live_history_.open(path(live_history_name));
  if (!live_history_) fail("can't write in {}: {}", folder_.string(), last_error());
  add_history(earlier);
}

void RunFolder::add_history(const std::string& lines) { live_history_ << lines << std::flush; }

void RunFolder::write(const Files& files, bool checkpoint_is_ours) {
  std::deque<OutputFile> written;
  for (const auto& [name, bytes] : files) {
    written.emplace_back(path(name)).write(bytes);
    written.back().sync();
  }
  for (const std::string_view name : all_names) {
    const bool replaced = std::ranges::count(files, name, &Files::value_type::first) > 0;
    if (name == summary_name || !(name == checkpoint_name ? checkpoint_is_ours : replaced))
      fs::remove(path(name));
  }
  for (OutputFile& file : written) file.finish();
}

}  // namespace matchstick::detail
