#include "kernels/internal/resources.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <locale>
#include <matchstick/kernels/detail/rounding.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace matchstick::detail {
namespace {

using Path = std::filesystem::path;

/// Reads the number that follows the word `key` in a file, or the file's first number if there is
/// no key. It returns nothing if the file or the number is missing, as where a limit is "max".
std::optional<Index> read_number(const Path& path, const std::string& key = "") {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; word != key && file >> word;) {
  }
  Index number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// Whether a comma-separated list has `word` in it. An empty list has the empty word.
bool list_has(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

/// Finds this process's cgroup in the version 1 hierarchy of `controller`, or in the version 2
/// hierarchy if `controller` is empty.
Path own_cgroup(const Path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (list_has(controllers, controller)) return path;
  }
  return {};
}

/// Lists the folders of this process's cgroup and of the visible cgroups above it, in both
/// versions of the hierarchy. The limits of all of them apply.
std::vector<Path> cgroup_folders(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // A line reads: id parent device mounted-cgroup mount-point ... - type source options.
    std::string skipped, mounted_cgroup, mount_point, type, options;
    std::istringstream fields(line);
    fields >> skipped >> skipped >> skipped >> mounted_cgroup >> mount_point;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> type >> skipped >> options;
    if (type != "cgroup2" && (type != "cgroup" || !list_has(options, controller))) continue;

    // A container mounts only its own part of the hierarchy.
    const Path cgroup = own_cgroup(root, type == "cgroup" ? controller : "");
    folders.push_back(root / Path(mount_point).relative_path());
    for (const Path& name : cgroup.lexically_relative(mounted_cgroup)) {
      if (name == "." || name == "..") break;
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

/// The names that one version of cgroups gives to its memory figures.
struct MemoryFiles {
  const char* limit;
  const char* usage;
  std::array<const char*, 2> cached_file_keys;  ///< These are keys in memory.stat.
};

constexpr std::array<MemoryFiles, 2> memory_files{
    {{"memory.limit_in_bytes",
      "memory.usage_in_bytes",
      {"total_active_file", "total_inactive_file"}},
     {"memory.max", "memory.current", {"active_file", "inactive_file"}}}};

Index memory_left_in(const Path& cgroup, const MemoryFiles& files) {
  const std::optional<Index> own_limit = read_number(cgroup / files.limit);
  if (!own_limit) return unlimited;
  // Version 1 also reports the limit of a parent that is not mounted.
  const Path statistics = cgroup / "memory.stat";
  const Index limit = std::min(
      *own_limit, read_number(statistics, "hierarchical_memory_limit").value_or(unlimited));
  Index used = read_number(cgroup / files.usage).value_or(0);
  for (const char* key : files.cached_file_keys) used -= read_number(statistics, key).value_or(0);
  return limit - std::clamp<Index>(used, 0, limit);
}

}  // namespace

int available_cores() {
  static const Index quota = cpu_quota();
  std::array<cpu_set_t, 8> mask{};  // One set holds only 1,024 cores, and Linux allows 8,192.
  sched_getaffinity(0, sizeof mask, mask.data());
  return static_cast<int>(std::clamp<Index>(CPU_COUNT_S(sizeof mask, mask.data()), 1, quota));
}

Index cpu_quota(const Path& root) {
  Index cores = unlimited;
  for (const Path& cgroup : cgroup_folders(root, "cpu")) {
    Index quota = read_number(cgroup / "cpu.cfs_quota_us").value_or(0);
    Index period = read_number(cgroup / "cpu.cfs_period_us").value_or(0);
    std::ifstream version2(cgroup / "cpu.max");
    version2.imbue(std::locale::classic());
    version2 >> quota >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, divide_up(quota, period));
  }
  return cores;
}

Index available_address_space(const Path& root) {
  Index bytes = unlimited;
  for (const auto& [resource, key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || !std::in_range<Index>(limit.rlim_cur)) continue;
    const Index used = read_number(root / "proc/self/status", key).value_or(0) * 1024;
    bytes = std::clamp<Index>(static_cast<Index>(limit.rlim_cur) - used, 0, bytes);
  }
  return bytes;
}

Index available_memory(const Path& root) {
  Index bytes = available_address_space(root);
  if (const auto kibibytes = read_number(root / "proc/meminfo", "MemAvailable:")) {
    bytes = std::min(bytes, *kibibytes * 1024);
  }
  for (const Path& cgroup : cgroup_folders(root, "memory")) {
    for (const MemoryFiles& files : memory_files) {
      bytes = std::min(bytes, memory_left_in(cgroup, files));
    }
  }
  return bytes;
}

}  // namespace matchstick::detail
