#pragma once

#include <algorithm>
#include <cstdint>
#include <matchstick/kernels/scalar.hpp>
#include <optional>
#include <string>
#include <vector>

namespace matchstick::detail {

/// The order of day, month and year in a date such as 01/02/03.
enum class DateOrder : std::uint8_t { dmy, mdy, ymd };

inline const std::vector<std::string>& date_order_names() {
  static const std::vector<std::string> names{"dmy", "mdy", "ymd"};
  return names;
}
inline const std::string& name_of(DateOrder order) {
  return date_order_names()[static_cast<int>(order)];
}
/// The name must be one of `date_order_names`.
inline DateOrder date_order_named(const std::string& name) {
  return static_cast<DateOrder>(std::ranges::find(date_order_names(), name) -
                                date_order_names().begin());
}

/// How a text file is written. What is absent is found out from the file, or taken from the model.
struct Dialect {
  static constexpr Index last_row = -1;
  static constexpr const char* usual_encoding = "utf-8";

  std::optional<bool> header;
  std::optional<char> delimiter;  ///< a space stands for any run of spaces and tabs
  std::optional<char> decimal;
  std::optional<DateOrder> date_order;
  std::optional<std::string> encoding;
  Index skipped_at_top = 0;
  std::vector<Index> skipped_lines;  ///< from 1, or `last_row`
  std::optional<std::vector<std::string>> missing;

  /// Whether `data.skip_rows` names a line.
  bool skips(Index line) const {
    return line <= skipped_at_top || std::ranges::count(skipped_lines, line) > 0;
  }
};

}  // namespace matchstick::detail
