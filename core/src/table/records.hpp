#pragma once

#include <array>
#include <optional>

#include "core/src/config/dialect.hpp"
#include "core/src/table/lines.hpp"

namespace matchstick::detail {

inline constexpr Index max_columns = 100'000;

/// The cells of one line of a table, or of several lines if a quoted cell has line breaks.
struct Record {
  Index line = 0;  ///< the number of its first line
  Index last_line = 0;
  bool follows_blank = false;  ///< whether the line above is blank or has only separators
  /// A lone "" doesn't count as such, since that is how a file of one column spells a gap.
  bool has_only_separators = false;
  std::string text;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> bounds;  ///< of each cell within `text`

  Index size() const { return std::ssize(bounds); }
  /// A cell without its quotes, but with its padding. Beyond the last cell it is empty.
  std::string_view raw(Index i) const {
    if (i >= size()) return {};
    return {text.data() + bounds[i].first, bounds[i].second - bounds[i].first};
  }
  /// The same without the spaces and tabs round it.
  std::string_view operator[](Index i) const { return trimmed(raw(i)); }
  static std::string_view trimmed(std::string_view cell) {
    const auto is_padding = [](char c) { return c <= ' ' && (c == ' ' || c == '\t'); };
    while (!cell.empty() && is_padding(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && is_padding(cell.back())) cell.remove_suffix(1);
    return cell;
  }
  /// The size without the empty cells at the end.
  Index filled() const {
    Index count = size();
    while (count > 0 && (*this)[count - 1].empty()) --count;
    return count;
  }
  Index nonempty() const;
  /// The position of the first cell that isn't empty, or else the size.
  Index first_nonempty() const;
};

/// Cuts text at every delimiter, whatever its quotes, to see whether it has the shape of a row.
Record split_at(std::string_view text, char delimiter);

/// Splits lines into records as RFC 4180 says, and passes over the lines that are skipped,
/// blank or only dashes. It is no library's parser, because it must tell a stray quote from one
/// that opens a cell, and keep each cell's padding for the exports.
class Records {
 public:
  /// Starts again, below `lines_above`. The dialect must have a delimiter.
  Records(Lines& lines, Dialect dialect, Index lines_above);

  /// Reads the next record. Returns false at the end.
  bool read(Record& record);

 private:
  void check_for_swallowed_rows(const Record& record);
  void split(Record& record);
  bool take_quoted_cell(Record& record, std::size_t& position);
  bool ends_cell(char c) const { return ends_cell_[static_cast<unsigned char>(c)]; }
  bool is_padding(char c) const { return c == ' ' || (c == '\t' && dialect_.delimiter != c); }

  Lines& lines_;
  Dialect dialect_;
  std::array<bool, 256> ends_cell_{};
  bool after_blank_ = false;
  bool has_line_breaks_ = false;  ///< whether an earlier cell had any
};

/// Text as one field among commas, in a form that a spreadsheet won't run as a formula.
std::string csv_field(std::string_view text);

}  // namespace matchstick::detail
