#pragma once

#include <array>
#include <deque>

#include "core/src/config/dialect.hpp"
#include "core/src/table/lines.hpp"

namespace matchstick::detail {

inline constexpr Index max_columns = 100'000;

/// The cells of one line of a table, or of several lines if a quoted cell has line breaks.
struct Record {
  Index line = 0;  ///< the number of its first line
  std::string text;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> bounds;  ///< of each cell within `text`

  Index size() const { return std::ssize(bounds); }
  /// A cell without its quotes, but with its padding. Beyond the last cell it is empty.
  std::string_view raw(Index i) const {
    if (i >= size()) return {};
    return {text.data() + bounds[i].first, bounds[i].second - bounds[i].first};
  }
  /// The same without the spaces and tabs round it.
  std::string_view operator[](Index i) const {
    std::string_view cell = raw(i);
    while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
    while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
    return cell;
  }
  /// The size without the empty cells at the end.
  Index filled() const {
    Index count = size();
    while (count > 0 && (*this)[count - 1].empty()) --count;
    return count;
  }
};

/// Splits lines into records as RFC 4180 says, and passes over those that are skipped or have no
/// content. It is no library's parser, because it must tell a stray quote from one that opens a
/// cell, and keep each cell's padding for the exports.
class Records {
 public:
  /// Starts from the first line. The dialect must have a delimiter.
  Records(Lines& lines, Dialect dialect);

  /// The next record, which stays valid until the next call. Null at the end.
  const Record* next();
  /// From now on, a line of only separators gives a record with no cells.
  void keep_empty_rows() { keeps_empty_rows_ = true; }
  /// Whether no record with content follows the latest.
  bool at_last() const { return !has_ahead_; }

 private:
  bool read_ahead();
  void split(Record& record);
  bool take_quoted_cell(Record& record, std::size_t& position);
  bool ends_cell(char c) const { return ends_cell_[static_cast<unsigned char>(c)]; }
  bool is_padding(char c) const { return c == ' ' || (c == '\t' && dialect_.delimiter != c); }

  Lines& lines_;
  Dialect dialect_;
  std::array<bool, 256> ends_cell_{};
  Record current_;
  Record ahead_;
  std::deque<Index> empty_rows_;  ///< the lines of only separators between those two records
  bool keeps_empty_rows_ = false;
  bool has_ahead_ = false;
  bool started_ = false;
};

/// Text as one field among commas, in a form that a spreadsheet won't run as a formula.
std::string csv_field(std::string_view text);

}  // namespace matchstick::detail
