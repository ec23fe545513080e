#pragma once

// From a file's bytes to lines, and from lines to rows of cells, in bounded memory.

#include <csv.h>
#include <iconv.h>

#include <deque>

#include "core/src/config/dialect.hpp"
#include "core/src/support/files.hpp"

namespace matchstick::detail {

inline constexpr std::size_t max_row_bytes = std::size_t{1} << 24;
inline constexpr Index max_columns = 100'000;

/// A file's lines, as UTF-8. It holds on to those it has read until `forget`.
class Lines {
 public:
  Lines(InputFile file, std::string encoding);

  const std::string& source() const { return file_.name(); }
  /// The next line with its line end, which stays valid until the next call. Empty at the end.
  std::string_view next();
  /// Of the latest line, from 1.
  Index number() const { return number_; }
  void rewind() { position_ = number_ = 0; }
  void forget() { remembers_ = false; }

 private:
  bool decode_more();

  InputFile file_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::string undecoded_;
  std::string text_;
  std::size_t position_ = 0;
  Index number_ = 0;
  bool remembers_ = true;
  bool at_invalid_bytes_ = false;
};

/// A row's cells, without their quotes and padding.
struct Record {
  Index line = 0;
  std::string bytes;
  std::vector<std::uint32_t> bounds{0};

  Index size() const { return std::ssize(bounds) - 1; }
  std::string_view operator[](Index i) const {
    return {bytes.data() + bounds[i], bounds[i + 1] - bounds[i]};
  }
  /// The size without the empty cells at the end.
  Index filled() const {
    Index count = size();
    while (count > 0 && bounds[count - 1] == bounds[count]) --count;
    return count;
  }
};

/// Cuts lines into records with libcsv, and passes over those that are skipped or have no content.
/// libcsv is fed a line at a time, so that a record knows its line.
class Records {
 public:
  /// Starts from the first line. The dialect must have a delimiter.
  Records(Lines& lines, Dialect dialect);
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

  /// The next record, which stays valid until the next call. Null at the end.
  const Record* next();
  /// From now on, a line of only separators gives a record with no cells.
  void keep_empty_rows() { keeps_empty_rows_ = true; }
  /// Whether no record with content follows the latest.
  bool at_last() const { return !has_ahead_; }

 private:
  bool read_ahead();
  bool read_record();
  bool split_plain(std::string_view line);
  void feed(std::string_view line);

  Lines& lines_;
  Dialect dialect_;
  csv_parser parser_{};
  Record current_;
  Record ahead_;
  std::deque<Index> empty_rows_;  ///< the lines of only separators between those two
  bool keeps_empty_rows_ = false;
  bool complete_ = false;
  bool has_ahead_ = false;
  bool started_ = false;
};

/// Text as one field among commas, in a form that a spreadsheet won't run as a formula.
std::string csv_field(std::string_view text);

}  // namespace matchstick::detail
