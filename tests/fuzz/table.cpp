#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "core/src/table/table_reader.hpp"
#include "core/src/training/plan.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick;
using namespace matchstick::detail;

/// The path of a file in memory that now holds `bytes`.
static std::string file_of(std::string_view bytes) {
  static const int file = memfd_create("table", 0);
  fuzz::require(ftruncate(file, 0) == 0 &&
                pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return fmt::format("/proc/self/fd/{}", file);
}

/// A config that takes `file` for training and testing, with one of several sets of data keys.
static Config config_for(const std::string& file, std::size_t choice) {
  static const std::vector<std::string> keys{R"("header": "auto")",
                                             R"("header": true, "categorical": [1])",
                                             R"("header": false, "delimiter": " ")",
                                             R"("delimiter": ";", "decimal": ",")",
                                             R"("encoding": "utf-16")",
                                             R"("date_order": "ymd")",
                                             R"("encoding": "cp1252", "skip_rows": 1)",
                                             R"("skip_rows": [2, -1], "missing": ["-1", "x"])",
                                             R"("weight": 1, "task": "classification")",
                                             R"("group": 1)",
                                             R"("group": 1, "split": "ordered")",
                                             R"("rules": 1)"};
  return Config::parse(
      fmt::format(R"({{"data": {{"train": "{0}", "test": "{0}", "target": 0, {1}}}}})", file,
                  keys[choice % keys.size()]));
}

/// The first byte chooses the config, and the rest is the table.
static void read_table(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string file = file_of(bytes.substr(1));
  const Config config = config_for(file, static_cast<unsigned char>(bytes[0]));
  TableReader reader(file, read_settings(config).data.dialect);
  const Table table = reader.read_all(Reading::guess);
  fuzz::check_values(table);
  for (const std::string& note : reader.notes()) fuzz::require(!note.empty());
  // No line gives two rows, and the rows keep their order.
  for (Index last = 0; const auto& [row, line] : table.lines) {
    fuzz::require(line > row && std::exchange(last, line) < line);
  }
  plan_from_files(config);
}

FUZZ_TARGET(read_table)
