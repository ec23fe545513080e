#include "core/src/table/records.hpp"

#include <algorithm>
#include <utility>

#include "core/src/table/cells.hpp"

namespace matchstick::detail {

Records::Records(Lines& lines, Dialect dialect) : lines_(lines), dialect_(std::move(dialect)) {
  lines_.rewind();
  const char delimiter = *dialect_.delimiter;
  for (const unsigned char c : {delimiter, delimiter == ' ' ? '\t' : delimiter, '\r', '\n', '\0'}) {
    ends_cell_[c] = true;
  }
}

const Record* Records::next() {
  if (!std::exchange(started_, true)) has_ahead_ = read_ahead();
  if (keeps_empty_rows_ && !empty_rows_.empty()) {
    current_ = {.line = empty_rows_.front()};
    empty_rows_.pop_front();
    return &current_;
  }
  empty_rows_.clear();
  if (!has_ahead_) return nullptr;
  std::swap(current_, ahead_);
  has_ahead_ = read_ahead();
  const bool skipped =
      at_last() && std::ranges::count(dialect_.skipped_lines, Dialect::last_row) > 0;
  if (skipped) empty_rows_.clear();  // what is below a footer is no part of the table
  return skipped ? nullptr : &current_;
}

bool Records::read_ahead() {
  for (std::string_view line = lines_.next(); !line.empty(); line = lines_.next()) {
    ahead_.line = lines_.number();
    const auto is_blank = [&](char c) { return is_padding(c) || c == '\r' || c == '\n'; };
    if (ahead_.line <= dialect_.skipped_at_top || std::ranges::all_of(line, is_blank) ||
        std::ranges::count(dialect_.skipped_lines, ahead_.line) > 0) {
      continue;
    }
    ahead_.text = line;
    split(ahead_);
    // A lone "" is how a file of one column spells a gap.
    if (ahead_.size() == 1 || ahead_.filled() > 0) return true;
    empty_rows_.push_back(ahead_.line);
  }
  return false;
}

void Records::split(Record& record) {
  const bool by_spaces = dialect_.delimiter == ' ';
  const auto ends_line = [](char c) { return c == '\n' || c == '\r' || c == '\0'; };
  record.bounds.clear();
  for (std::size_t position = 0;; ++position) {
    const char* const text = record.text.c_str();
    std::size_t start = position;
    while (is_padding(text[position])) ++position;
    if (by_spaces && ends_line(text[start = position])) break;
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
                       !number_in(text) && !CellFormat(',', false).number(text);
  std::string field = (formula ? "'" : "") + std::string(text);
  // A spreadsheet may also split at semicolons and tabs.
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace matchstick::detail
