#include "core/src/support/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "core/src/support/files.hpp"

namespace matchstick::detail {

/// An entry in the list that the signal handler reads. Entries are reused and never freed.
struct MappedRange {
  std::atomic<char*> start = nullptr;  ///< null while the entry is free
  std::atomic<char*> end = nullptr;
  std::atomic<bool> lost = false;  ///< whether zeros have taken the place of some pages
  MappedRange* next = nullptr;
};

namespace {

std::atomic<MappedRange*> mapped_ranges = nullptr;
struct sigaction earlier_action{};
std::size_t page_size = 0;

/// Maps zeros from the faulting page to the end of its file, if that file is one of ours.
bool replace_lost_pages(const char* address) {
  for (MappedRange* range = mapped_ranges; range != nullptr; range = range->next) {
    char* const start = range->start;
    char* const end = range->end;
    if (start == nullptr || address < start || address >= end || start != range->start) continue;
    char* const page = start + (address - start) / page_size * page_size;
    range->lost = true;
    return mmap(page, end - page, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // and not sent with kill
  const int earlier_errno = errno;
  const bool replaced = is_fault && replace_lost_pages(static_cast<const char*>(info->si_addr));
  errno = earlier_errno;
  const auto earlier = earlier_action.sa_handler;
  if (replaced || (earlier == SIG_IGN && !is_fault)) return;
  if (earlier == SIG_DFL || earlier == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier(signal);
  }
}

MappedRange* guard_range(std::span<char> bytes) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (mapped_ranges == nullptr) {
    page_size = sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, nullptr, &earlier_action);
    struct sigaction action = earlier_action;  // the earlier handler keeps its mask and its stack
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO | (action.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER));
    sigaction(SIGBUS, &action, nullptr);
  }
  MappedRange* range = mapped_ranges;
  while (range != nullptr && range->start != nullptr) range = range->next;
  if (range == nullptr) mapped_ranges = range = new MappedRange{.next = mapped_ranges};
  range->lost = false;
  range->end = bytes.data() + bytes.size();
  range->start = bytes.data();
  return range;
}

}  // namespace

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
  range_ = guard_range(bytes_);
}

MappedFile::~MappedFile() {
  range_->start = nullptr;
  munmap(bytes_.data(), bytes_.size());
}

void MappedFile::allow_writes() {
  if (mprotect(bytes_.data(), bytes_.size(), PROT_READ | PROT_WRITE) != 0) {
    reject("can't make a copy of {}: {}", name_, last_error());
  }
}

void MappedFile::check_unchanged() const {
  if (stamp() == first_stamp_ && !range_->lost) return;
  throw FileChanged(
      name_ + " was changed while in use; write new data under another name, and then rename it");
}

MappedFile::Stamp MappedFile::stamp() const {
  struct stat status{};
  if (fstat(fileno(file_.get()), &status) != 0) fail("can't read {}: {}", name_, last_error());
  return {status.st_size, std::chrono::seconds(status.st_mtim.tv_sec) +
                              std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

}  // namespace matchstick::detail
