#include "core/src/table/records.hpp"

#include <algorithm>
#include <utility>

#include "core/src/table/cells.hpp"
#include "core/src/table/stray_quotes.hpp"

namespace matchstick::detail {

namespace {

/// Whether a line only draws a rule, as SQL clients and Markdown do below the header.
bool is_ruler(std::string_view line, char delimiter) {
  if (line[0] != '-' && line[0] != '=' && line[0] != '+' && line[0] != '|') return false;
  const auto draws = [&](char c) {
    return c == delimiter || c <= ' ' || c == '-' || c == '=' || c == '+' || c == ':';
  };
  return std::ranges::all_of(line, draws) &&
         (line.find("----") != line.npos || line.find("====") != line.npos ||
          (line.find("---") != line.npos && line.find(delimiter) != line.npos));
}

}  // namespace

Index Record::nonempty() const {
  Index count = 0;
  for (Index i = 0; i < size(); ++i) count += (*this)[i].empty() ? 0 : 1;
  return count;
}

Index Record::first_nonempty() const {
  Index i = 0;
  while (i < size() && (*this)[i].empty()) ++i;
  return i;
}

Record split_at(std::string_view text, char delimiter) {
  Record record{.text = std::string(text)};
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(delimiter, start), text.size());
    if (end > start || delimiter != ' ') record.bounds.emplace_back(start, end);
  }
  return record;
}

Records::Records(Lines& lines, Dialect dialect, Index lines_above)
    : lines_(lines), dialect_(std::move(dialect)) {
  dialect_.skipped_at_top = std::max(dialect_.skipped_at_top, lines_above);
  lines_.rewind();
  const char delimiter = *dialect_.delimiter;
  for (const unsigned char c : {delimiter, delimiter == ' ' ? '\t' : delimiter, '\r', '\n', '\0'}) {
    ends_cell_[c] = true;
  }
}

bool Records::read(Record& record) {
  const auto is_blank = [&](char c) { return is_padding(c) || c == '\r' || c == '\n'; };
  for (std::string_view line = lines_.next(); !line.empty(); line = lines_.next()) {
    if (dialect_.skips(lines_.number())) continue;
    if (std::ranges::all_of(line, is_blank) || is_ruler(line, *dialect_.delimiter)) {
      after_blank_ = true;
      continue;
    }
    record.line = lines_.number();
    record.text = line;
    split(record);
    record.last_line = lines_.number();
    record.has_only_separators = record.size() > 1 && record.filled() == 0;
    record.follows_blank = std::exchange(after_blank_, record.has_only_separators);
    if (record.last_line > record.line) check_for_swallowed_rows(record);
    return true;
  }
  return false;
}

/// Once a file has shown that its cells have line breaks, it takes more evidence to doubt one.
void Records::check_for_swallowed_rows(const Record& record) {
  for (Index i = 0; i < record.size(); ++i) {
    if (record.raw(i).find_first_of("\r\n") == std::string_view::npos) continue;
    if (likeness_to_rows(record, i, *dialect_.delimiter) < (has_line_breaks_ ? 12 : 3)) continue;
    reject(
        "{} line {}: a quote opens a cell that runs to line {}, but those lines look like rows; "
        "remove the stray quote, or double it within quotes",
        lines_.source(), record.line, record.last_line);
  }
  has_line_breaks_ = true;
}

void Records::split(Record& record) {
  const bool by_spaces = dialect_.delimiter == ' ';
  const auto ends_line = [](char c) { return c == '\n' || c == '\r' || c == '\0'; };
  record.bounds.clear();
  for (std::size_t position = 0;; ++position) {
    const char* const text = record.text.c_str();
    std::size_t start = position;
    while (is_padding(text[position])) ++position;
    if (by_spaces) start = position;
    if (by_spaces && ends_line(text[start])) break;
    if (text[position] != '"' || !take_quoted_cell(record, position)) {
      while (!ends_cell(text[position])) ++position;
      record.bounds.emplace_back(start, position);
    }
    if (ends_line(record.text[position])) break;
  }
  if (record.size() > max_columns) {
    reject("{} line {}: has {} fields, but the limit is {}", lines_.source(), record.line,
           record.size(), max_columns);
  }
}

/// Adds the cell whose opening quote is at `position`, and moves to its end. Returns false if the
/// quote is part of the text, as in `"Big" pan`. Such a quote never reaches into the next line.
bool Records::take_quoted_cell(Record& record, std::size_t& position) {
  constexpr int max_stray_quotes = 8;  // which keeps the time linear in a line's length
  std::string& text = record.text;
  const std::size_t start = position + 1;
  const Index first_line = lines_.number();
  std::size_t quote = 0;
  std::size_t next = start;
  for (int strays = 0;;) {
    quote = text.find('"', next);
    if (quote == std::string::npos) {
      if (strays > 0) return false;
      const std::string_view line = lines_.next();
      if (line.empty() || text.size() + line.size() > max_row_bytes + 2) {
        reject("{} line {}: a quote is never closed", lines_.source(), first_line);
      }
      next = text.size();
      text += line;
      continue;
    }
    next = quote + 1;
    if (text[next] == '"') {
      ++next;
      continue;
    }
    if (strays > 0 && text[quote - 1] == dialect_.delimiter) return false;
    while (is_padding(text[next]) && !ends_cell(text[next])) ++next;
    if (ends_cell(text[next])) break;
    if (lines_.number() > first_line) {
      reject("{} line {}: a quote is out of place or never closed", lines_.source(), first_line);
    }
    if (++strays > max_stray_quotes) return false;
  }
  std::size_t end = start;
  for (std::size_t i = start; i < quote; i += text[i] == '"' && text[i + 1] == '"' ? 2 : 1) {
    text[end++] = text[i];
  }
  record.bounds.emplace_back(start, end);
  position = next;
  return true;
}

std::string csv_field(std::string_view text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != text.npos &&
                       !number_in(text) && !marked_number(text, ',', false);
  std::string field = (formula ? "'" : "") + std::string(text);
  // A spreadsheet may also split at semicolons and tabs.
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace matchstick::detail
