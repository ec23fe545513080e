#include "core/src/files.hpp"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace matchstick::detail {

std::string last_error() { return std::generic_category().message(errno); }

std::string read_file(const std::filesystem::path& file) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> in(gzopen(file.c_str(), "rb"), gzclose);
  if (!in) reject("can't read {}: {}", file.string(), last_error());
  constexpr unsigned chunk = 1U << 18;
  gzbuffer(in.get(), chunk / 2);
  std::string bytes;
  for (int count = chunk; count == chunk;) {
    const std::size_t size = bytes.size();
    bytes.resize(size + chunk);
    count = gzread(in.get(), bytes.data() + size, chunk);
    bytes.resize(size + std::max(count, 0));
  }
  int status = Z_OK;
  const char* message = gzerror(in.get(), &status);  // it starts with the file's name
  if (status != Z_OK) reject("can't read {}", message);
  return bytes;
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  // A device or a pipe, such as /dev/stdout, is written in place, and a link keeps its target.
  std::error_code ignored;
  const bool exists = std::filesystem::exists(file, ignored);
  const bool special = exists && !std::filesystem::is_regular_file(file, ignored);
  const std::string target = exists && !special ? std::filesystem::canonical(file) : file;
  const std::string written = special ? target : target + ".partial";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::fopen(written.c_str(), "wb"),
                                                            std::fclose);
  if (out && std::fwrite(bytes.data(), 1, bytes.size(), out.get()) == bytes.size() &&
      std::fflush(out.get()) == 0 &&
      (special ||
       (fsync(fileno(out.get())) == 0 && std::rename(written.c_str(), target.c_str()) == 0))) {
    return;
  }
  const std::string reason = last_error();
  if (!special) std::filesystem::remove(written, ignored);
  fail("can't write {}: {}", file.string(), reason);
}

}  // namespace matchstick::detail
