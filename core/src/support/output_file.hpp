#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace matchstick::detail {

/// A folder's descriptor, for syncing or locking it.
class OpenFolder {
 public:
  explicit OpenFolder(const std::filesystem::path& folder);
  OpenFolder(OpenFolder&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  OpenFolder& operator=(OpenFolder&&) = delete;
  ~OpenFolder();

  /// Negative if the folder can't be read.
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Writes under a temporary name, so that the file appears whole, at `finish`, or not at all.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& file);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Puts the bytes on the disk, which leaves `finish` next to nothing to fail at.
  void sync();
  void finish();

 private:
  void check(bool succeeded) const;

  std::string name_;
  std::string target_;
  std::string partial_;  ///< empty if there is nothing to rename
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

void write_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace matchstick::detail
