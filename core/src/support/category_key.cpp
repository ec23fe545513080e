#include "core/src/support/category_key.hpp"

#include <map>

namespace matchstick::detail {

std::string category_key(std::string_view text) {
  std::string key = normalized(text);
  if (const std::optional<double> value = number_in(key); value && std::abs(*value) < 0x1p53) {
    return number_text(*value);
  }
  if (key == "True" || key == "TRUE") return "true";
  return key == "False" || key == "FALSE" ? "false" : key;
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
