// Prints the seconds that it takes to read a table, or to load and encode a config's data, and then
// the bytes by which that raised the process's peak memory. reading.py runs it.

#include <fmt/format.h>

#include <chrono>

#include "core/src/table/table_reader.hpp"
#include "core/src/training/plan.hpp"

namespace {

/// Unlike `getrusage`, this doesn't count the memory of the program that started this one.
long peak_bytes() {
  const std::string status = matchstick::detail::read_file("/proc/self/status");
  return 1024 * std::stol(status.substr(status.find("VmHWM:") + 6));
}

}  // namespace

int main(int count, char** words) try {
  namespace detail = matchstick::detail;
  if (count != 2) throw std::runtime_error("usage: bench_reading TABLE|CONFIG.json");
  const std::filesystem::path file = words[1];
  const long before = peak_bytes();
  const auto start = std::chrono::steady_clock::now();
  const auto report = [&](const auto& /*result*/) {
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    fmt::print("{} {}\n", seconds.count(), peak_bytes() - before);
  };
  if (file.extension() == ".json") {
    report(detail::plan_from_files(matchstick::Config::load(file)));
  } else {
    report(detail::TableReader(file, {}).read_all(detail::Reading::guess));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
