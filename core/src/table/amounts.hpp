#pragma once

// Numbers with a currency, a unit or an accountant's sign, such as $1,200.50, 21.5°C and (0.10).

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace matchstick::detail {

/// How sure it is that the text beside a number is a unit.
enum class UnitKind : std::uint8_t {
  none,
  currency,
  known,    ///< a usual unit, such as kg or %
  word,     ///< any other word after a space, as in "36 months"
  letters,  ///< any other letters with no space, as in "4O" or "12B"
};

/// A cell taken apart. Its digits are not yet read, since that needs the file's decimal mark.
struct Amount {
  std::string_view digits;
  bool is_negative = false;
  std::string unit;  ///< without a plural's s
  UnitKind kind = UnitKind::none;

  bool has_sure_unit() const { return kind == UnitKind::currency || kind == UnitKind::known; }
  std::optional<double> with_sign(std::optional<double> size) const {
    return size && is_negative ? -*size : size;
  }
};

/// Absent unless the cell is a number with either decimal mark, and perhaps a unit.
std::optional<Amount> split_amount(std::string_view cell);

/// Whether a cell of a row of units is plainly one, such as "EUR", "m/s" or "[index]".
bool is_unit_name(std::string_view cell);

}  // namespace matchstick::detail
