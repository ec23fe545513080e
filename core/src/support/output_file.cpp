#include "core/src/support/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <random>

#include "core/src/support/files.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// Follows symbolic links to the path that a rename must replace. It returns an empty path for a
/// device, a pipe, or an open descriptor such as /dev/stdout, which may be appending to a file.
std::filesystem::path rename_target(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_type type = fs::status(file, error).type();  // A loop of links ends here.
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return {};
  fs::path target = fs::absolute(file);
  while (fs::is_symlink(target, error)) {
    if (fs::equivalent(target.parent_path(), "/proc/self/fd", error)) return {};
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

/// The name is cut so that it stays within the 255 bytes that file systems allow.
std::string temporary_prefix(const std::filesystem::path& file) {
  return "." + file.filename().string().substr(0, 200) + ".matchstick-";
}

std::filesystem::path temporary_beside(const std::filesystem::path& file) {
  return file.parent_path() /
         fmt::format("{}{:08x}", temporary_prefix(file), std::random_device()());
}

std::string descriptor_path(std::FILE* file) {
  return fmt::format("/proc/self/fd/{}", fileno(file));
}

}  // namespace

OpenFolder::OpenFolder(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

OpenFolder::~OpenFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

void check_writable(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return;
  if ((status.st_mode & 0222) == 0 || access(file.c_str(), W_OK) != 0) {
    fail("can't write {}: it is read-only", file.string());
  }
}

OutputFile::OutputFile(const std::filesystem::path& file, std::filesystem::perms mode)
    : name_(file), target_(rename_target(file)), mode_(static_cast<unsigned>(mode)) {
  if (target_.empty()) {
    file_.reset(std::fopen(file.c_str(), "abe"));
    check(file_ != nullptr);
    return;
  }
  check_writable(file);
  file_.reset(
      fdopen(open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode_), "w+b"));
  can_link_ = file_ && access(descriptor_path(file_.get()).c_str(), F_OK) == 0;
  if (can_link_) return;
  // Without O_TMPFILE, as on NFS, a file that has lost its name serves until `sync` copies it.
  file_ = create_temporary(0600);
  unlink(std::exchange(temporary_, {}).c_str());
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

FileHandle OutputFile::create_temporary(unsigned mode) {
  temporary_ = temporary_beside(target_);
  const int descriptor = open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
  check(descriptor >= 0);
  FileHandle file(fdopen(descriptor, "w+b"), std::fclose);
  check(file != nullptr);
  return file;
}

void OutputFile::write(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::rewrite_start(std::string_view bytes) {
  if (target_.empty()) fail("can't write {}: this format needs a regular file", name_);
  check(std::fseek(file_.get(), 0, SEEK_SET) == 0);
  write(bytes);
}

void OutputFile::copy_to_temporary() {
  const bool replaces = access(target_.c_str(), F_OK) == 0;
  const FileHandle unnamed = std::exchange(file_, create_temporary(replaces ? 0600 : mode_));
  check(std::fseek(unnamed.get(), 0, SEEK_SET) == 0);
  std::string block(1U << 20U, '\0');
  while (std::feof(unnamed.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), unnamed.get());
    check(std::ferror(unnamed.get()) == 0);
    write({block.data(), count});
  }
  check(std::fflush(file_.get()) == 0);
}

/// Some file systems have no owners, modes or access lists, so a failure here is not an error.
void OutputFile::copy_permissions() const {
  struct stat old{};
  if (stat(target_.c_str(), &old) != 0) return;
  const int descriptor = fileno(file_.get());
  const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor, geteuid(), old.st_gid) == 0;
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(1U << 16U, '\0');
  const ssize_t size = getxattr(target_.c_str(), acl_name, acl.data(), acl.size());
  size > 0 ? fsetxattr(descriptor, acl_name, acl.data(), size, 0)
           : fremovexattr(descriptor, acl_name);
  // Another group must not inherit the rights of the old one.
  fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
}

void OutputFile::sync() {
  if (std::exchange(is_synced_, true)) return;
  check(std::fflush(file_.get()) == 0);
  if (target_.empty()) return;
  if (!can_link_) copy_to_temporary();
  copy_permissions();
  check(fsync(fileno(file_.get())) == 0);
}

void OutputFile::finish() {
  sync();
  if (target_.empty()) return;
  const auto link_as = [&](const std::filesystem::path& name) {
    return linkat(AT_FDCWD, descriptor_path(file_.get()).c_str(), AT_FDCWD, name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
  };
  // A link can't replace a file, so replacing one takes a temporary name for a moment.
  if (can_link_ && !link_as(target_)) {
    temporary_ = temporary_beside(target_);
    check(link_as(temporary_));
  }
  check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
  // Syncing the folder makes the name outlast a power cut, where the file system can do that.
  fsync(OpenFolder(target_.parent_path()).descriptor());
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail("can't write {}: {}", name_, last_error());
}

void remove_leftovers(const std::filesystem::path& file) {
  const std::string prefix = temporary_prefix(file);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) unlink(entry.path().c_str());
  }
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  OutputFile out(file);
  out.write(bytes);
  out.finish();
}

}  // namespace matchstick::detail
