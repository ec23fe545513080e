#include "core/src/data/csv.hpp"

#include <csv.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {
namespace {

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text),
                            nullptr, 0, {}) >= 0;
}

/// Cuts text into records with libcsv. It is fed a line at a time, so that a record knows its line,
/// and so that no exception has to pass through the C library.
class Records {
 public:
  Records(std::string_view text, const std::string& source) : rest_(text), source_(source) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  }
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

  /// Moves to the next record that isn't blank. Returns false at the end.
  bool next() {
    size_ = 0;
    complete_ = false;
    while (!complete_ && !rest_.empty()) {
      auto length = static_cast<std::size_t>(
          std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }) -
          rest_.begin());
      length = std::min(length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1), rest_.size());
      ++line_;
      const bool last = length == rest_.size();
      if (csv_parse(&parser_, rest_.data(), length, add_cell, end_record, this) != length ||
          (last && csv_fini(&parser_, add_cell, end_record, this) != 0)) {
        reject(
            "{} line {}: a quote is out of place or never closed; fields must be separated by "
            "commas",
            source_, line_);
      }
      rest_.remove_prefix(length);
    }
    return complete_;
  }

  std::span<const std::string> cells() const { return std::span(cells_).first(size_); }
  Index line() const { return line_; }

 private:
  static void add_cell(void* bytes, std::size_t size, void* self) {
    Records& records = *static_cast<Records*>(self);
    if (records.size_ == records.cells_.size()) records.cells_.emplace_back();
    records.cells_[records.size_++].assign(static_cast<const char*>(bytes), size);
  }
  static void end_record(int /*terminator*/, void* self) {
    static_cast<Records*>(self)->complete_ = true;
  }

  csv_parser parser_{};
  std::string_view rest_;
  const std::string& source_;
  std::vector<std::string> cells_;
  std::size_t size_ = 0;
  Index line_ = 0;
  bool complete_ = false;
};

bool is_header(const Records& first, const std::string& source, const CsvOptions& options) {
  const auto cells = first.cells();
  if (cells.size() == 1 && cells[0].find_first_of(";\t|") != std::string::npos) {
    reject("{} line {}: has no commas; fields must be separated by commas", source, first.line());
  }
  if (options.header) return *options.header;
  const auto is_number = [](const std::string& cell) { return number_in(cell).has_value(); };
  const auto name = std::ranges::find_if_not(cells, is_number);
  const std::vector<std::string>& expected = options.expected_names;
  if (name == cells.end()) {
    const auto is_there = [&](const std::string& one) {
      return std::ranges::count(cells, one) > 0;
    };
    if (!expected.empty() && std::ranges::all_of(expected, is_there)) return true;
    if (cells.size() > 2 && std::ranges::equal(cells, index_names(std::ssize(cells)))) {
      reject(
          "{} line {}: counts 0, 1, 2 and so on, so it may be a header or a row; set data.header "
          "to true or false",
          source, first.line());
    }
    return false;
  }
  if (expected.empty() && std::ranges::any_of(cells, is_number)) {
    reject(R"({} line {}: "{}" stands among numbers, so this may be a header or a faulty row; set )"
           "data.header to true or false",
           source, first.line(), *name);
  }
  return true;
}

std::vector<std::string> read_names(const Records& header, const std::string& source) {
  std::set<std::string_view> seen;
  for (const std::string& name : header.cells()) {
    if (!is_utf8(name)) reject("{} line {}: is not UTF-8 text", source, header.line());
    if (name.empty()) {
      reject("{} line {}: column {} has no name; name it or remove it", source, header.line(),
             seen.size());
    }
    if (!seen.insert(name).second) {
      reject(R"({} line {}: two columns are named "{}")", source, header.line(), name);
    }
  }
  return {header.cells().begin(), header.cells().end()};
}

}  // namespace

std::optional<double> number_in(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
  return value;
}

Table parse_csv(std::string_view text, std::string source, const CsvOptions& options) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
    text.remove_prefix(mark.size());
  }
  Table table{std::move(source)};
  if (text.find('\0') != std::string_view::npos) {
    reject("{}: is not UTF-8 text, NPY or IDX", table.source);
  }
  Records records(text, table.source);
  if (!records.next()) reject("{}: is empty", table.source);
  table.has_header = is_header(records, table.source, options);
  table.names = table.has_header ? read_names(records, table.source)
                                 : index_names(std::ssize(records.cells()));

  std::vector<double> values;
  for (bool more = !table.has_header || records.next(); more; more = records.next()) {
    const auto cells = records.cells();
    if (std::ssize(cells) != table.columns()) {
      reject("{} line {}: expected {} fields, found {}", table.source, records.line(),
             table.columns(), cells.size());
    }
    table.lines.push_back(records.line());
    for (Index column = 0; column < table.columns(); ++column) {
      const std::optional<double> value = number_in(cells[column]);
      if (!value) {
        reject(R"({}: "{:.60}" is not a number)", table.place(table.rows, column), cells[column]);
      }
      values.push_back(*value);
    }
    ++table.rows;
  }
  table.values = std::move(values);
  table.check_finite();
  return table;
}

std::string csv_field(std::string_view text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != text.npos &&
                       !number_in(text);
  std::string field = (formula ? "'" : "") + std::string(text);
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  std::string quoted(csv_write(nullptr, 0, field.data(), field.size()), '\0');
  csv_write(quoted.data(), quoted.size(), field.data(), field.size());
  return quoted;
}

}  // namespace matchstick::detail
