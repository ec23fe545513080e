#pragma once

// Exports models, and runs them with a C++ compiler and with ONNX Runtime.

#include <fmt/ranges.h>

#include <sstream>

#include "tests/support/support.hpp"

namespace matchstick::test {

using Texts = std::vector<std::string>;

inline std::string quoted(const std::string& cell) {
  std::string text = "\"";
  for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

inline std::string joined(const std::vector<Texts>& rows, std::string_view separator,
                          std::string_view row_end) {
  std::string text;
  for (const Texts& row : rows) text += fmt::format("{}{}", fmt::join(row, separator), row_end);
  return text;
}

class ExportRunner : public testing::Test {
 protected:
  /// Adds a model that is in the folder, with the header and rows that its exports will be given.
  void add_model(const std::string& name, const std::vector<Texts>& rows) {
    names.push_back(name);
    folder.write(name + ".rows", joined(rows, "\x1f", "\x1e"));
  }

  void must_run(const std::string& command) {
    const Outcome outcome = run(folder, "set -e\n" + command);
    ASSERT_EQ(outcome.status, 0) << command << '\n' << outcome.error;
  }

  void export_all(const std::string& extension) {
    must_run(fmt::format("for m in {}; do matchstick export $m --output $m.{}; done",
                         fmt::join(names, " "), extension));
  }

  /// Writes NAME.out for each model, from its header.
  void run_headers() {
    export_all("hpp");
    std::string includes;
    std::string calls;
    for (const std::string& name : names) {
      includes += fmt::format("#include \"{}.hpp\"\n", name);
      calls += fmt::format("RUN_HEADER({});\n", name);
      if (!Model::load(folder / name).threshold()) continue;
      calls +=
          fmt::format("write_labels(\"{0}.out\", \"{0}.labels\", matchstick_{0}::labels);\n", name);
    }
    std::filesystem::copy("tests/export/run_header.hpp", folder.path());
    folder.write("main.cpp",
                 includes + "#include \"run_header.hpp\"\nint main() {\n" + calls + "}\n");
    must_run(
        "c++ -std=c++17 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -fno-exceptions "
        "main.cpp\n./a.out");
  }

  /// Writes NAME.out for each model, from its ONNX file.
  void run_onnx() {
    export_all("onnx");
    must_run(fmt::format("'{}' '{}' {}", onnx_python(),
                         std::filesystem::absolute("tests/export/run_onnx.py").string(),
                         fmt::join(names, " ")));
  }

  /// The output names and the values in NAME.out.
  std::pair<std::string, std::vector<double>> results(const std::string& name) const {
    std::istringstream text(folder.read(name + ".out"));
    std::pair<std::string, std::vector<double>> found;
    std::getline(text, found.first, '\x1e');
    for (std::string word; text >> word;) found.second.push_back(std::stod(word));
    return found;
  }

  /// The last columns of what the command writes.
  std::vector<double> predicted(const std::string& name, const std::string& table,
                                Index columns) const {
    const std::string text =
        run(folder, "matchstick predict " + name + " " + table + " --device cpu").out;
    std::vector<double> values;
    Texts cells{""};
    bool in_quotes = false;
    for (int line = 0; const char c : text) {
      in_quotes = in_quotes != (c == '"');
      if (in_quotes || (c != ',' && c != '\n')) {
        cells.back() += c;
        continue;
      }
      if (c == '\n' && line++ > 0) {
        for (const std::string& cell : std::span(cells).last(columns)) {
          values.push_back(std::stod(cell));
        }
      }
      cells.emplace_back();
    }
    return values;
  }

  Folder folder;
  Texts names;
};

}  // namespace matchstick::test
