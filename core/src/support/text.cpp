#include "core/src/support/text.hpp"

#include <utf8proc.h>

#include <algorithm>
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

std::string number_text(double value) { return fmt::to_string(value + 0.0); }  // -0 becomes 0

std::string_view unpadded(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view padding : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(padding)) text.remove_prefix(padding.size());
      if (text.ends_with(padding)) text.remove_suffix(padding.size());
    }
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

std::string counted(std::ptrdiff_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace matchstick::detail
