#include "core/src/support/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// The text without padding, in NFC, and mapped by any further options of utf8proc.
std::string unicode_mapped(std::string_view text, int options) {
  text = unpadded(text);
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) {
    std::string ascii(text);
    for (char& c : ascii) {
      if ((options & UTF8PROC_CASEFOLD) != 0 && c >= 'A' && c <= 'Z') c += 'a' - 'A';
    }
    return ascii;
  }
  std::uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &bytes,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE |  // NOLINT: a set of flags
                                     options));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) reject("{} is not UTF-8 text", in_quotes(text));
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

}  // namespace

std::optional<double> long_number_in(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

bool is_listed(std::string_view word, std::string_view list) {
  std::array<char, 24> key{};
  if (word.empty() || word.size() >= key.size()) return false;
  std::size_t size = 0;
  for (const char c : word) {
    if (c == ' ') return false;
    key[size++] = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  key[size++] = ' ';
  const std::string_view wanted(key.data(), size);
  for (std::size_t at = list.find(wanted); at != list.npos; at = list.find(wanted, at + 1)) {
    if (list[at - 1] == ' ') return true;
  }
  return false;
}

std::string number_text(double value) { return fmt::to_string(value + 0.0); }  // -0 becomes 0

std::string_view unpadded(std::string_view text) {
  while (take_prefix(text, {" ", "\t", "\u00a0"})) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with("\u00a0")) {
    text.remove_suffix(text.back() == '\xa0' ? 2 : 1);
  }
  return text;
}

std::string normalized(std::string_view text) { return unicode_mapped(text, 0); }

std::string name_key(std::string_view name) { return unicode_mapped(name, UTF8PROC_CASEFOLD); }

std::string loose_key(std::string_view text) {
  return unicode_mapped(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
}

std::string in_quotes(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;  // a whole character
  return fmt::format("{:?}{}", text.substr(0, size), size < text.size() ? "..." : "");
}

std::string brief_list(std::vector<std::string> items) {
  if (constexpr std::size_t most = 8; items.size() > most + 1) {
    items[most] = fmt::format("and {} more", items.size() - most);
    items.resize(most + 1);
  }
  return fmt::to_string(fmt::join(items, ", "));
}

}  // namespace matchstick::detail
