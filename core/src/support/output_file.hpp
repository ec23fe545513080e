#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace matchstick::detail {

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Owns a folder's descriptor, for syncing or locking the folder.
class OpenFolder {
 public:
  explicit OpenFolder(const std::filesystem::path& folder);
  OpenFolder(OpenFolder&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  OpenFolder& operator=(OpenFolder&&) = delete;
  ~OpenFolder();

  /// The descriptor is negative if the folder can't be read.
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// A file that appears whole, at `finish`, or not at all. Until then its bytes are in a file with
/// no name, which no other writer can meet and which vanishes however the process ends.
///
/// It takes over the permissions of the file that it replaces, and a symbolic link keeps pointing
/// to it. A device or a pipe, such as /dev/stdout, is written directly.
class OutputFile {
 public:
  static constexpr std::filesystem::perms anyone{0666};

  /// A file that replaces none gets `mode`, less the umask.
  explicit OutputFile(const std::filesystem::path& file, std::filesystem::perms mode = anyone);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Replaces the first bytes. This must be the last write.
  void rewrite_start(std::string_view bytes);
  /// Ends the writing and puts the bytes on the disk, so that `finish` can hardly fail.
  void sync();
  void finish();

 private:
  FileHandle create_temporary(unsigned mode);
  void copy_to_temporary();
  void copy_permissions() const;
  void check(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;     ///< This is empty if the file is written directly.
  std::filesystem::path temporary_;  ///< The name that the bytes have just before the rename.
  unsigned mode_;
  FileHandle file_{nullptr, std::fclose};
  bool can_link_ = false;  ///< Whether the file system can give the unnamed file a name.
  bool is_synced_ = false;
};

/// Throws if the file exists and is read-only. A rename would replace it regardless.
void check_writable(const std::filesystem::path& file);

/// Removes the temporary names of any writers of `file` that were killed just before their rename.
void remove_leftovers(const std::filesystem::path& file);

void write_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace matchstick::detail
