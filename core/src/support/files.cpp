#include "core/src/support/files.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace matchstick::detail {
namespace {

constexpr std::size_t mebibyte = 1U << 20;
constexpr std::size_t read_size = 1U << 16;
constexpr const char* standard_input = "/dev/stdin";

/// A smaller file is copied, so that nothing that happens to it later can matter.
constexpr std::size_t min_mapped_bytes = 64 * mebibyte;

/// A gzip bomb passes both limits. Tables and images unpack to 2 to 20 times their size.
constexpr std::size_t max_swelling = 100;
constexpr std::size_t max_swollen_bytes = 128 * mebibyte;

}  // namespace

/// Gives a file's bytes, unpacked if they are gzipped. It calls `inflate` itself, because `gzread`
/// drops whatever follows the gzip data without saying so.
class Unpacker {
 public:
  Unpacker(std::FILE* file, std::string name) : file_(file, std::fclose), name_(std::move(name)) {
    if (!file_) reject("can't read {}: {}", name_, last_error());
    is_gzip_ = refill() && buffer_.starts_with("\x1f\x8b");
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();  // 16 means gzip
  }
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker() { inflateEnd(&stream_); }

  bool is_gzip() const { return is_gzip_; }
  std::size_t given() const { return given_; }
  /// Whether it has given more than `bytes`, and from too few.
  bool has_swollen(std::size_t bytes) const {
    return given_ > std::max(bytes, max_swelling * (taken_ - stream_.avail_in));
  }

  std::size_t read(char* out, std::size_t count) {
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = count;
    while (stream_.avail_out > 0 && (refill() || in_member_)) is_gzip_ ? unpack() : copy();
    given_ += count - stream_.avail_out;
    return count - stream_.avail_out;
  }

 private:
  /// Returns false at the end of the file.
  bool refill() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = reinterpret_cast<Bytef*>(buffer_.data());
    stream_.avail_in = std::fread(buffer_.data(), 1, buffer_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) reject("can't read {}: {}", name_, last_error());
    taken_ += stream_.avail_in;
    return stream_.avail_in > 0;
  }

  void copy() {
    const uInt count = std::min(stream_.avail_in, stream_.avail_out);
    stream_.next_out = std::copy_n(stream_.next_in, count, stream_.next_out);
    stream_.next_in += count;
    stream_.avail_in -= count;
    stream_.avail_out -= count;
  }

  /// A gzip file is a series of members, and a tape or a disk image may pad it with zeros.
  void unpack() {
    if (!in_member_ && *stream_.next_in == 0) {
      ++stream_.next_in;
      --stream_.avail_in;
      return;
    }
    if (!in_member_ && *stream_.next_in != 0x1f) {
      reject("{}: its gzip data ends at byte {}, and other data follows; gzip all of it or none",
             name_, taken_ - stream_.avail_in);
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in_member_ = status != Z_STREAM_END;
    if (!in_member_) inflateReset(&stream_);
    if (status == Z_OK || status == Z_STREAM_END) return;
    reject("can't read {}: {}", name_, stream_.msg ? stream_.msg : "unexpected end of file");
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string name_;
  std::string buffer_ = std::string(read_size, '\0');
  z_stream stream_{};
  std::size_t taken_ = 0;
  std::size_t given_ = 0;
  bool is_gzip_ = false;
  bool in_member_ = false;
};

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
    : name_(file == "-" ? "standard input" : file.string()), start_(read_size, '\0') {
  const std::filesystem::path path = file == "-" ? standard_input : file;
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) path_ = path;
  file_ = std::make_shared<Unpacker>(
      file == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(file.c_str(), "rbe"), name_);
  start_.resize(file_->read(start_.data(), start_.size()));
}

std::size_t InputFile::read(char* out, std::size_t count) {
  check_for_bomb();
  const std::size_t early = start_.copy(out, count, start_given_);
  start_given_ += early;
  return early + file_->read(out + early, count - early);
}

/// Unpacking is much quicker than parsing, and needs no memory, so a suspect file gets that first.
void InputFile::check_for_bomb() {
  if (path_.empty() || !file_->has_swollen(mebibyte)) return;
  if (!scout_) scout_ = std::make_shared<Unpacker>(std::fopen(path_.c_str(), "rbe"), name_);
  std::string ignored(read_size, '\0');
  while (!scout_->has_swollen(max_swollen_bytes)) {
    if (scout_->given() > file_->given() && !scout_->has_swollen(0)) return;
    if (scout_->read(ignored.data(), ignored.size()) == 0) return;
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
      !file_->is_gzip()) {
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
