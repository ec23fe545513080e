#include "core/src/experiment/run_folder.hpp"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <utility>

#include "core/src/model/output_checks.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view damaged_model_name = "model.safetensors.damaged";
constexpr std::array all_names{summary_name, report_name,  checkpoint_name, model_file_name,
                               config_name,  history_name, leaderboard_name};

bool exists(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(file, ignored));
}

/// The system releases the lock however the process ends.
void lock_or_reject(int descriptor, const fs::path& folder) {
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    reject("{} is in use by another run; wait for it, or choose another output", folder.string());
  }
}

OpenFolder make_and_lock(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("can't make the folder {}: {}", folder.string(), error.message());
  OpenFolder open(folder);
  lock_or_reject(open.descriptor(), folder);
  return open;
}

[[noreturn]] void reject_users_file(const fs::path& file) {
  reject(
      "{} was not written by a run, or has been edited since, so a run won't replace it; move it "
      "away, or choose another output",
      file.string());
}

}  // namespace

void check_folder_is_free(const fs::path& folder, ExistingRun existing) {
  for (const std::string_view name : all_names) {
    if (existing == ExistingRun::refuse && was_written_by_a_run(folder, name)) {
      reject("{} already holds a run ({}); choose another output, or pass --overwrite or --resume",
             folder.string(), name);
    }
  }
}

void NewRun::add_inputs(const Settings& settings) {
  for (const auto& source : {settings.data.train, settings.data.validation, settings.data.test}) {
    if (source) inputs.insert(inputs.end(), {source->path, source->targets});
  }
  inputs.push_back(settings.weights);
}

RunFolder::RunFolder(fs::path folder, ExistingRun existing, NewRun run)
    : folder_(std::move(folder)), lock_(make_and_lock(folder_)), run_(std::move(run)) {
  check_folder_is_free(folder_, existing);
  const bool resumes = existing == ExistingRun::resume && has(checkpoint_name);
  // A resumed run rewrites a damaged model. What can't be recognised any more is kept beside it.
  has_damaged_model_ = resumes && !may_replace(model_file_name) &&
                       !holds_tensors(path(model_file_name)) && !has(damaged_model_name);
  if (!may_replace(live_history_name)) reject_users_file(path(live_history_name));
  for (const std::string_view name : all_names) {
    if (!has(name) || (name == leaderboard_name && !run_.is_sweep && !may_replace(name))) continue;
    check_not_an_input(path(name), run_.inputs);
    modes_[name] = fs::status(path(name)).permissions() & OutputFile::anyone;
    if (resumes && name == checkpoint_name) continue;  // Reading it will show what it is.
    if (!may_replace(name) && !(name == model_file_name && has_damaged_model_)) {
      reject_users_file(path(name));
    }
  }
}

bool RunFolder::may_replace(std::string_view name) const {
  return !has(name) || was_written_by_a_run(folder_, name) ||
         (name == config_name && first_bytes(path(name), run_.config.size() + 1) == run_.config);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (live_history_) fs::remove(path(live_history_name), ignored);
}

bool RunFolder::has(std::string_view name) const { return detail::exists(path(name)); }

bool RunFolder::has_results(const Files& files) const {
  return has(summary_name) && has(report_name) && std::ranges::all_of(files, [&](const auto& file) {
           return has(file.first) &&
                  (file.first != model_file_name || read_file(path(file.first)) == file.second);
         });
}

void RunFolder::start_history(const std::string& earlier) {
  for (const auto& [name, mode] : modes_) check_writable(path(name));
  const fs::path file = path(live_history_name);
  FileHandle live(std::fopen(file.c_str(), "ae"), std::fclose);
  if (!live) fail("can't write in {}: {}", folder_.string(), last_error());
  // On NFS, a folder's lock holds only on one host, while a file's reaches the server.
  lock_or_reject(fileno(live.get()), folder_);
  live_history_ = std::move(live);
  std::error_code ignored;
  fs::resize_file(file, 0, ignored);  // A killed run leaves its lines behind.
  if (modes_.contains(history_name)) fs::permissions(file, modes_[history_name], ignored);
  add_history(earlier);
}

void RunFolder::add_history(const std::string& lines) {
  if (!live_history_) return;
  std::fputs(lines.c_str(), live_history_.get());
  std::fflush(live_history_.get());
}

void RunFolder::write(const Files& files, bool checkpoint_is_ours) {
  if (std::exchange(has_damaged_model_, false)) {
    fs::rename(path(model_file_name), path(damaged_model_name));
  }
  // A user's file may have appeared during training. The other files are saved in spite of it.
  std::string_view users_file;
  std::deque<OutputFile> written;
  for (const auto& [name, bytes] : files) {
    if (!may_replace(name)) {
      users_file = name;
    } else if (name != summary_name || users_file.empty()) {
      remove_leftovers(path(name));
      const auto mode = modes_.find(name);
      written.emplace_back(path(name), mode != modes_.end() ? mode->second : OutputFile::anyone);
      written.back().write(bytes);
      written.back().sync();
    }
  }
  std::vector<std::string_view> stale;
  for (const std::string_view name : all_names) {
    const bool replaced = std::ranges::count(files, name, &Files::value_type::first) > 0;
    const bool stays = name == checkpoint_name ? checkpoint_is_ours : replaced;
    if ((name == summary_name || !stays) && may_replace(name)) stale.push_back(name);
  }
  for (const std::string_view name : stale) fs::remove(path(name));
  for (OutputFile& file : written) file.finish();
  if (!users_file.empty()) reject_users_file(path(users_file));
}

}  // namespace matchstick::detail
