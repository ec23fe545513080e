#include "core/src/table/records.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/src/table/cells.hpp"

namespace matchstick::detail {

Lines::Lines(InputFile file, std::string encoding)
    : file_(std::move(file)), encoding_(std::move(encoding)) {
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
    reject("data.encoding: {} is unknown; `iconv --list` has the names", in_quotes(encoding_));
  }
  decoder_.reset(decoder);
}

bool Lines::decode_more() {
  if (at_invalid_bytes_) {
    reject(R"({} line {}: is not {} text; set data.encoding, such as to "cp1252" or "utf-16")",
           source(), number_ + 1, encoding_);
  }
  if (!remembers_) text_.erase(0, std::exchange(position_, 0));
  constexpr std::size_t chunk = 1U << 15;
  const std::size_t held = undecoded_.size();
  undecoded_.resize(held + chunk);
  undecoded_.resize(held + file_.read(undecoded_.data() + held, chunk));
  if (undecoded_.empty()) return false;

  std::size_t in_left = undecoded_.size();
  std::size_t out_left = 4 * in_left;
  text_.resize(text_.size() + out_left);
  char* in = undecoded_.data();
  char* out = text_.data() + text_.size() - out_left;
  const bool stopped = iconv(decoder_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
  at_invalid_bytes_ =
      stopped && (errno == EILSEQ || (errno == EINVAL && undecoded_.size() == held));
  text_.resize(text_.size() - out_left);
  undecoded_.erase(0, undecoded_.size() - in_left);
  return true;
}

std::string_view Lines::next() {
  std::size_t length = 0;
  const auto rest = [&] { return std::string_view(text_).substr(position_ + length); };
  do {
    length += std::strcspn(text_.c_str() + position_ + length, "\r\n");
    if (length > max_row_bytes) {
      reject("{} line {}: is longer than the limit of {} MiB", source(), number_ + 1,
             max_row_bytes >> 20);
    }
  } while ((rest().empty() || (rest() == "\r" && !at_invalid_bytes_)) && decode_more());
  if (rest().starts_with('\0')) {
    reject("{} line {}: has a NUL byte, so it is not {} text, NPY or IDX; see data.encoding",
           source(), number_ + 1, encoding_);
  }
  length += rest().starts_with("\r\n") ? 2 : rest().empty() ? 0 : 1;
  std::string_view line = std::string_view(text_).substr(position_, length);
  position_ += length;
  if (constexpr std::string_view mark = "\ufeff"; number_ == 0 && line.starts_with(mark)) {
    line.remove_prefix(mark.size());
  }
  number_ += line.empty() ? 0 : 1;
  return line;
}

Records::Records(Lines& lines, Dialect dialect) : lines_(lines), dialect_(std::move(dialect)) {
  lines_.rewind();
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, *dialect_.delimiter);
  csv_set_blk_size(&parser_, 1U << 16);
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
  while (read_record()) {
    // A lone "" is how a file of one column spells a gap.
    if (!ahead_.bytes.empty() || ahead_.size() == 1) return true;
    if (ahead_.size() > 1) empty_rows_.push_back(ahead_.line);
  }
  return false;
}

/// A line that is blank or skipped gives a record with no content.
bool Records::read_record() {
  ahead_.bytes.clear();
  ahead_.bounds.resize(1);
  std::string_view line = lines_.next();
  ahead_.line = lines_.number();
  if (line.empty()) return false;
  const char* const blanks = dialect_.delimiter == '\t' ? " \r\n" : " \t\r\n";
  if (ahead_.line <= dialect_.skipped_at_top ||
      std::ranges::count(dialect_.skipped_lines, ahead_.line) > 0 ||
      line.find_first_not_of(blanks) == std::string_view::npos) {
    return true;
  }
  complete_ = split_plain(line);
  // A stray quote, as in 5'10", is harmless within a line. Across lines it could swallow rows.
  csv_set_opts(&parser_, CSV_EMPTY_IS_NULL);
  for (std::size_t size = 0; !complete_; line = complete_ ? line : lines_.next()) {
    size += line.size();
    if (line.empty() || size > max_row_bytes + 2) {
      reject("{} line {}: a quote is never closed", lines_.source(), ahead_.line);
    }
    feed(line);
    if (!complete_ && !line.ends_with('\n') && !line.ends_with('\r')) feed("\n");
    csv_set_opts(&parser_, CSV_EMPTY_IS_NULL | CSV_STRICT);
  }
  if (ahead_.size() > max_columns) {
    reject("{} line {}: has {} fields, but the limit is {}", lines_.source(), ahead_.line,
           ahead_.size(), max_columns);
  }
  return true;
}

/// Takes a line that has no quotes or padding, and so needs no parser. On a table of numbers, the
/// whole read then takes a fifth to a third less time than through libcsv.
bool Records::split_plain(std::string_view line) {
  const char delimiter = *dialect_.delimiter;
  for (const char special : {'"', ' ', delimiter == '\t' ? '"' : '\t'}) {
    if (line.find(special) != std::string_view::npos) return false;
  }
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  ahead_.bytes.resize(line.size());
  ahead_.bounds.resize(std::ranges::count(line, delimiter) + 2);
  char* const bytes = ahead_.bytes.data();
  std::uint32_t* end = ahead_.bounds.data() + 1;
  std::uint32_t size = 0;
  for (const char c : line) {  // with no branch, since cells' lengths can't be predicted
    bytes[size] = c;
    *end = size;
    end += static_cast<int>(c == delimiter);
    size += static_cast<int>(c != delimiter);
  }
  *end = size;
  ahead_.bytes.resize(size);
  return true;
}

void Records::feed(std::string_view line) {
  std::string spaced;
  if (dialect_.delimiter == ' ') {
    std::ranges::replace_copy(line, std::back_inserter(spaced), '\t', ' ');
    line = spaced;
  }
  const auto add_cell = [](void* start, std::size_t size, void* self) {
    Records& records = *static_cast<Records*>(self);
    if (start == nullptr && records.dialect_.delimiter == ' ') return;  // within a run of spaces
    std::string_view cell(static_cast<const char*>(start), size);
    while (cell.starts_with(' ')) cell.remove_prefix(1);
    while (cell.ends_with(' ')) cell.remove_suffix(1);
    records.ahead_.bytes += cell;
    records.ahead_.bounds.push_back(records.ahead_.bytes.size());
  };
  const auto end_record = [](int /*line end*/, void* self) {
    static_cast<Records*>(self)->complete_ = true;
  };
  if (csv_parse(&parser_, line.data(), line.size(), add_cell, end_record, this) != line.size()) {
    reject("{} line {}: a quote is out of place or never closed", lines_.source(), ahead_.line);
  }
}

std::string csv_field(std::string_view text) {
  const bool formula = text.size() > 1 && std::string_view("=+-@\t\r").find(text[0]) != text.npos &&
                       !number_in(text) && !CellFormat(',', false).number(text);
  std::string field = (formula ? "'" : "") + std::string(text);
  // A spreadsheet may also split at semicolons and tabs.
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted(csv_write(nullptr, 0, field.data(), field.size()), '\0');
  csv_write(quoted.data(), quoted.size(), field.data(), field.size());
  return quoted;
}

}  // namespace matchstick::detail
