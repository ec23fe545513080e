#include "core/src/support/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "core/src/support/files.hpp"

namespace matchstick::detail {

MappedFile::MappedFile(const std::filesystem::path& file)
    : name_(file), file_(std::fopen(file.c_str(), "rbe"), std::fclose) {
  if (!file_) reject("can't read {}: {}", name_, last_error());
  first_stamp_ = stamp();
  const std::size_t size = first_stamp_.first;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
  if (start == MAP_FAILED) {
    reject("can't map the {} MiB of {}: {}", size >> 20, name_, last_error());
  }
  bytes_ = {static_cast<char*>(start), size};
}

MappedFile::~MappedFile() { munmap(bytes_.data(), bytes_.size()); }

void MappedFile::allow_writes() {
  if (mprotect(bytes_.data(), bytes_.size(), PROT_READ | PROT_WRITE) != 0) {
    reject("can't make a copy of {}: {}", name_, last_error());
  }
}

void MappedFile::check_unchanged() const {
  if (stamp() == first_stamp_) return;
  fail("{} was changed while in use; write new data under another name, and then rename it", name_);
}

MappedFile::Stamp MappedFile::stamp() const {
  struct stat status{};
  if (fstat(fileno(file_.get()), &status) != 0) fail("can't read {}: {}", name_, last_error());
  return {status.st_size, std::chrono::seconds(status.st_mtim.tv_sec) +
                              std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

}  // namespace matchstick::detail
