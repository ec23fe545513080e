#include "core/src/support/category_key.hpp"

#include <algorithm>

namespace matchstick::detail {
namespace {

bool is_ascii(char c) { return (c & 0x80) == 0; }

/// Removes a plus sign and a fraction of zeros from a whole number. Other text stays as it is.
std::string_view plain_whole_number(std::string_view text) {
  std::string_view rest = text.substr(text.starts_with('+') ? 1 : 0);
  const std::size_t last = rest.find_last_not_of('0');
  if (last != std::string_view::npos && rest[last] == '.') rest = rest.substr(0, last);
  const std::string_view digits = rest.substr(text.starts_with('-') && !rest.empty() ? 1 : 0);
  return !digits.empty() && std::ranges::all_of(digits, is_digit) ? rest : text;
}

/// As `name_key`, but it doesn't allocate for short ASCII text.
std::string in_one_case(std::string text) {
  if (!std::ranges::all_of(text, is_ascii)) return name_key(text);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

/// Whether case-folded text has two letters that differ. All that isn't ASCII counts as a letter.
bool has_two_letters(std::string letters) {
  std::erase_if(letters, [](char c) { return is_ascii(c) && (c < 'a' || c > 'z'); });
  if (letters.empty()) return false;
  const auto second =
      std::find_if(letters.begin() + 1, letters.end(), [](char c) { return (c & 0xC0) != 0x80; });
  return !std::equal(second, letters.end(), letters.begin());
}

}  // namespace

std::string normal_spelling(std::string_view text, Rules rules) {
  std::string spelling = normalized(text);
  if (spelling == "True" || spelling == "TRUE") return "true";
  if (spelling == "False" || spelling == "FALSE") return "false";
  if (rules != Rules::version_1) return std::string(plain_whole_number(spelling));
  const std::optional<double> value = number_in(spelling);
  return value && std::abs(*value) < 0x1p53 ? number_text(*value) : spelling;
}

std::string category_key(std::string_view text, Rules rules) {
  std::string spelling = normal_spelling(text, rules);
  if (rules == Rules::version_1) return spelling;
  std::string folded = in_one_case(spelling);
  if (folded == "true" || folded == "false") return folded == "true" ? "1" : "0";
  return has_two_letters(folded) ? folded : spelling;
}

CategoryIndex::CategoryIndex(const std::vector<std::string>& names, Rules rules) : rules_(rules) {
  for (std::ptrdiff_t i = 0; i < std::ssize(names); ++i) {
    by_key_.emplace(category_key(names[i], rules), i);
    if (const std::optional<double> value = number_in(names[i]);
        value && std::abs(*value) < 0x1p53) {
      if (const auto [entry, is_new] = by_value_.emplace(*value, i); !is_new) entry->second = -1;
    }
  }
}

std::ptrdiff_t CategoryIndex::find(std::string_view text) const {
  if (const auto entry = by_key_.find(category_key(text, rules_)); entry != by_key_.end()) {
    return entry->second;
  }
  const std::optional<double> value = number_in(unpadded(text));
  const auto entry = value ? by_value_.find(*value) : by_value_.end();
  return entry != by_value_.end() ? entry->second : -1;
}

std::optional<std::string> look_alikes(const std::vector<std::string>& texts) {
  std::map<std::string, std::string_view> seen;
  for (const std::string& text : texts) {
    const std::string key = loose_key(text.substr(0, text.find_last_not_of('.') + 1));
    const auto [entry, is_new] = seen.emplace(key, text);
    if (!is_new) return in_quotes(entry->second) + " and " + in_quotes(text);
  }
  return std::nullopt;
}

}  // namespace matchstick::detail
