#pragma once

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <matchstick/kernels/error.hpp>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace matchstick::detail {

/// A mapped file was written to, so whatever was computed from it since the last check is void.
class FileChanged : public Error {
 public:
  using Error::Error;
};

struct MappedRange;

/// A file as memory, which the system reads as it is used and may drop again. If the file is cut
/// short, the lost part reads as zeros. For that, the first `MappedFile` installs a handler of
/// SIGBUS, which passes every other SIGBUS on to the handler that the process had before.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<char> bytes() const { return bytes_; }
  /// Makes the memory writable. A page that is written becomes a copy, so the file stays as it is.
  void allow_writes();
  /// Throws `FileChanged` if the file has been written to. It may be deleted or renamed over.
  void check_unchanged() const;

 private:
  /// The size, and the time of the last write.
  using Stamp = std::pair<std::size_t, std::chrono::nanoseconds>;
  Stamp stamp() const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Stamp first_stamp_;
  std::span<char> bytes_;
  MappedRange* range_ = nullptr;
};

}  // namespace matchstick::detail
