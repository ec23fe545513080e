#include "core/src/files.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

namespace matchstick::detail {

std::string last_error() { return std::generic_category().message(errno); }

char* Bytes::extend(std::size_t count) {
  if (size_ + count > capacity_) {
    const std::size_t capacity = std::max(size_ + count, capacity_ + capacity_ / 2);
    char* const old = memory_.release();
    auto* const grown = static_cast<char*>(std::realloc(old, capacity));
    memory_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }
  size_ += count;
  return data() + size_ - count;
}

InputFile::InputFile(const std::filesystem::path& file)
    : name_(file == "-" ? "standard input" : file.string()),
      file_(file == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(file.c_str(), "rb"), gzclose) {
  if (!file_) reject("can't read {}: {}", name_, last_error());
  gzbuffer(file_.get(), 1U << 16);
  std::string start(8, '\0');
  start.resize(read(start.data(), start.size()));
  start_ = std::move(start);
}

std::size_t InputFile::read(char* out, std::size_t count) {
  const std::size_t early = start_.copy(out, count, start_given_);
  start_given_ += early;
  const std::size_t late = gzfread(out + early, 1, count - early, file_.get());
  int status = Z_OK;
  const char* message = gzerror(file_.get(), &status);  // it starts with the file's name
  if (status != Z_OK) reject("can't read {}", message);
  return early + late;
}

Bytes InputFile::read_all() {
  constexpr std::size_t chunk = 1U << 20;
  Bytes bytes;
  for (std::size_t count = chunk; count == chunk;) {
    count = read(bytes.extend(chunk), chunk);
    bytes.shrink_by(chunk - count);
  }
  return bytes;
}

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

std::string read_file(const std::filesystem::path& file) {
  return std::string(InputFile(file).read_all().view());
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  OutputFile out(file);
  out.write(bytes);
  out.finish();
}

}  // namespace matchstick::detail
