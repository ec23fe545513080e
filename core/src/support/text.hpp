#pragma once

// Helpers for plain text: numbers, Unicode's normal form, and users' text in messages. Nothing here
// depends on the locale.

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/internal/counted.hpp"

namespace matchstick::detail {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Removes the first of the prefixes that the text starts with, and says whether there was one.
inline bool take_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.empty() || text[0] != prefix[0] || !text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

/// Whether a short word, with its ASCII letters in either case, is in a list such as " kg lb ".
bool is_listed(std::string_view word, std::string_view list);

/// The general case of `number_in`, which is kept out of line.
std::optional<double> long_number_in(std::string_view text);

/// The finite number that the whole text spells, with a decimal point.
inline std::optional<double> number_in(std::string_view text) {
  // Codes and pixels are short whole numbers, which this loop reads much faster than from_chars.
  if (text.size() <= 4 && !text.empty()) {
    unsigned whole = 0;
    bool all_digits = true;
    for (const char c : text) {
      all_digits = all_digits && is_digit(c);
      whole = 10 * whole + (c - '0');
    }
    if (all_digits) return whole;
  }
  return long_number_in(text);
}

/// The shortest text that reads back as the number.
std::string number_text(double value);

/// The text without the spaces, no-break spaces and tabs round it.
std::string_view unpadded(std::string_view text);
/// The text in NFC, without padding. Throws unless it is UTF-8.
std::string normalized(std::string_view text);
/// The form in which column names are compared: normalized, and in one case.
std::string name_key(std::string_view name);
/// As `name_key`, and also with full-width letters, ligatures and the like as plain letters.
std::string loose_key(std::string_view text);

/// Users' text for a message: in quotes, cut if it is long, and with control characters escaped.
std::string in_quotes(std::string_view text);
/// The first few items with commas between them, and the number of the others.
std::string brief_list(std::vector<std::string> items);

}  // namespace matchstick::detail
