// This code runs before main(), and keeps the libraries from wasting a limited address space.

#include <malloc.h>
#include <unistd.h>

#include <string_view>

#include "kernels/internal/openblas.hpp"
#include "kernels/internal/resources.hpp"

namespace {

void start_openblas() {
  if (matchstick::detail::start_openblas_without_threads()) return;
  constexpr std::string_view message =
      "error: out of memory: the memory limit (ulimit -v or -d) leaves no room for OpenBLAS\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

/// The functions in this section run before the shared libraries' constructors.
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_libraries)() = start_openblas;

/// glibc reserves 64 MiB of addresses for the heap of each thread, unless they share one heap.
[[gnu::constructor]] void share_one_heap_under_a_limit() {
  using namespace matchstick::detail;
  if (available_address_space() != unlimited) mallopt(M_ARENA_MAX, 1);
}

}  // namespace
