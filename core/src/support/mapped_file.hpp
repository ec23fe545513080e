#pragma once

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace matchstick::detail {

/// A file as memory, which the system reads as it is used and may drop again. The memory follows
/// the file: if that is cut short, reading past its new end raises SIGBUS.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<char> bytes() const { return bytes_; }
  /// A page that is then written becomes a copy, so the file stays as it is.
  void allow_writes();
  /// Throws if the file has been written to. It may be deleted, or have another renamed over it.
  void check_unchanged() const;

 private:
  /// The size, and the time of the last write.
  using Stamp = std::pair<std::size_t, std::chrono::nanoseconds>;
  Stamp stamp() const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Stamp first_stamp_;
  std::span<char> bytes_;
};

}  // namespace matchstick::detail
