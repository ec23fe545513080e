#include "core/src/support/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/src/support/files.hpp"

namespace matchstick::detail {

OpenFolder::OpenFolder(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

OpenFolder::~OpenFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

OutputFile::OutputFile(const std::filesystem::path& file) : name_(file), target_(file) {
  // A device or a pipe, such as /dev/stdout, is written in place, and a link keeps its target.
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  if (!exists || std::filesystem::is_regular_file(file, ignored)) {
    if (exists) target_ = std::filesystem::canonical(file);
    partial_ = target_ + ".partial";
  }
  file_.reset(std::fopen((partial_.empty() ? target_ : partial_).c_str(), "wb"));
  check(file_ != nullptr);
}

OutputFile::~OutputFile() {
  if (!partial_.empty()) std::remove(partial_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::sync() {
  check(std::fflush(file_.get()) == 0 && (partial_.empty() || fsync(fileno(file_.get())) == 0));
}

void OutputFile::finish() {
  sync();
  if (partial_.empty()) return;
  check(std::rename(partial_.c_str(), target_.c_str()) == 0);
  partial_.clear();
  // So that the name too outlasts a power cut. Not every file system can do that.
  fsync(OpenFolder(std::filesystem::absolute(target_).parent_path()).descriptor());
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail("can't write {}: {}", name_, last_error());
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  OutputFile out(file);
  out.write(bytes);
  out.finish();
}

}  // namespace matchstick::detail
