// This file's code runs before the constructors of the shared libraries, and so before main().

#include <unistd.h>

#include <string_view>

#include "kernels/internal/openblas.hpp"

namespace {

void start_openblas() {
  if (matchstick::detail::start_openblas_without_threads()) return;
  constexpr std::string_view message =
      "error: out of memory: the memory limit (ulimit -v or -d) leaves no room for OpenBLAS\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const before_libraries)() = start_openblas;

}  // namespace
