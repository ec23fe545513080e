#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "core/src/support/mapped_file.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

class Unpacker;

/// The message for the current `errno`.
std::string last_error();

/// A mapped file, or memory that grows by `realloc`, which moves a large block's pages and doesn't
/// copy them. So unlike a vector it never holds its contents twice.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view text) { text.copy(extend(text.size()), text.size()); }
  explicit Bytes(std::unique_ptr<MappedFile> file) : file_(std::move(file)) {}

  /// Adds `count` bytes of no set value, and gives the first. Not for a mapped file.
  char* extend(std::size_t count);
  void shrink_by(std::size_t count) { size_ -= count; }
  /// Call `allow_writes` before writing to it.
  char* data() const { return file_ ? file_->bytes().data() : memory_.get(); }
  std::string_view view() const { return {data(), file_ ? file_->bytes().size() : size_}; }
  void allow_writes() {
    if (file_) file_->allow_writes();
  }
  bool is_mapped() const { return file_ != nullptr; }
  void check_unchanged() const {
    if (file_) file_->check_unchanged();
  }

 private:
  std::unique_ptr<MappedFile> file_;
  std::unique_ptr<char, void (*)(void*)> memory_{nullptr, std::free};
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A file that is read from start to end, and unpacked if it is gzipped. "-" is standard input.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& file);

  /// The file's name for messages.
  const std::string& name() const { return name_; }
  /// The file's first 64 KiB, which `read` still gives.
  std::string_view start() const { return start_; }
  /// Gives fewer bytes than `count` only at the end.
  std::size_t read(char* out, std::size_t count);
  /// Reads the whole file, in place of `read`. A large file that isn't gzipped is mapped.
  Bytes read_all(std::size_t max_bytes = SIZE_MAX);

 private:
  void check_for_bomb();

  std::filesystem::path path_;  ///< empty for a pipe, which can't be opened again
  std::string name_;
  std::shared_ptr<Unpacker> file_;
  std::shared_ptr<Unpacker> scout_;  ///< the same file again, for looking ahead
  std::string start_;
  std::size_t start_given_ = 0;
};

std::string read_file(const std::filesystem::path& file, std::size_t max_bytes = SIZE_MAX);

/// Runs `work`, and puts `place` in front of any `InputError` from it.
template <class Work>
auto with_context(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", place, error.what());
  }
}

}  // namespace matchstick::detail
