#include "core/src/support/files.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

namespace matchstick::detail {
namespace {

constexpr std::size_t mebibyte = 1U << 20;
constexpr const char* standard_input = "/dev/stdin";

/// A smaller file is copied, so that nothing that happens to it later can matter.
constexpr std::size_t min_mapped_bytes = 64 * mebibyte;

/// A gzip bomb passes both limits. Tables and images unpack to 2 to 20 times their size.
constexpr z_off_t max_swelling = 100;
constexpr z_off_t max_swollen_bytes = 128 * mebibyte;

/// Whether more than `bytes` are unpacked so far, from too few. In a pipe, zlib can't tell.
bool has_swollen(gzFile file, z_off_t bytes) {
  const z_off_t packed = gzoffset(file);
  return packed >= 0 && gztell(file) > std::max(bytes, max_swelling * packed);
}

}  // namespace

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
    : path_(file == "-" ? standard_input : file),
      name_(file == "-" ? "standard input" : file.string()),
      file_(file == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(file.c_str(), "rb"), gzclose),
      scout_(nullptr, gzclose) {
  if (!file_) reject("can't read {}: {}", name_, last_error());
  gzbuffer(file_.get(), 1U << 16);
  std::string start(8, '\0');
  start.resize(read(start.data(), start.size()));
  start_ = std::move(start);
}

std::size_t InputFile::read(char* out, std::size_t count) {
  check_for_bomb();
  const std::size_t early = start_.copy(out, count, start_given_);
  start_given_ += early;
  const std::size_t late = gzfread(out + early, 1, count - early, file_.get());
  int status = Z_OK;
  const char* message = gzerror(file_.get(), &status);  // it starts with the file's name
  if (status != Z_OK) reject("can't read {}", message);
  return early + late;
}

/// Unpacking is much quicker than parsing, and needs no memory, so a suspect file gets that first.
void InputFile::check_for_bomb() {
  if (!has_swollen(file_.get(), mebibyte)) return;
  if (!scout_) scout_.reset(gzopen(path_.c_str(), "rb"));
  if (!scout_) reject("can't read {}: {}", name_, last_error());
  std::string ignored(1U << 16, '\0');
  while (!has_swollen(scout_.get(), max_swollen_bytes)) {
    if (gztell(scout_.get()) > gztell(file_.get()) && !has_swollen(scout_.get(), 0)) return;
    if (gzread(scout_.get(), ignored.data(), ignored.size()) <= 0) return;
  }
  reject(
      "{}: unpacks to over {} MiB and over {} times its size, as a gzip bomb does; if it is real "
      "data, unpack it first",
      name_, max_swollen_bytes / mebibyte, max_swelling);
}

Bytes InputFile::read_all(std::size_t max_bytes) {
  std::error_code no_size;
  const std::size_t size = std::filesystem::file_size(path_, no_size);
  if (!no_size && path_ != standard_input && size >= min_mapped_bytes && size <= max_bytes &&
      gzdirect(file_.get()) != 0) {
    return Bytes(std::make_unique<MappedFile>(path_));
  }
  Bytes bytes;
  try {
    for (std::size_t count = mebibyte; count == mebibyte;) {
      count = read(bytes.extend(mebibyte), mebibyte);
      bytes.shrink_by(mebibyte - count);
      if (bytes.view().size() > max_bytes) {
        reject("{}: is larger than the limit of {} MiB", name_, max_bytes / mebibyte);
      }
    }
  } catch (const std::bad_alloc&) {
    reject("{}: there is no memory for more than its first {} MiB", name_,
           bytes.view().size() / mebibyte);
  }
  return bytes;
}

std::string read_file(const std::filesystem::path& file, std::size_t max_bytes) {
  return std::string(InputFile(file).read_all(max_bytes).view());
}

}  // namespace matchstick::detail
