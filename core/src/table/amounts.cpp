#include "core/src/table/amounts.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

constexpr std::string_view currency_codes =
    " usd eur gbp jpy cny rmb chf cad aud nzd hkd sgd inr krw sek nok dkk pln czk huf ron rub try "
    "brl mxn zar aed sar ils thb idr myr php ars bdt bgn clp cop egp isk kes lkr ngn pkr twd uah "
    "vnd ksh tl s/ s/. rs rs. rp rm kr kr. fr. zł kč lei euro 円 元 원 ";

constexpr std::string_view known_units =
    " kg mg µg oz lb lbs km cm mm µm nm mi ft yd ml cl dl gal cc ha m2 m² m3 m³ km2 km² cm2 cm² "
    "cm3 cm³ ft2 ft² sqft sqm ms µs ns sec min hr hrs hz khz mhz ghz kw mw kwh mwh wh mah ma mv kv "
    "kj kcal cal pa hpa kpa mpa bar mbar psi mmhg db ppm ppb mol mmol mph kph kmh mpg rpm bpm hp "
    "bhp kb mb gb tb kbps mbps px deg degc degf pcs ‰ ℃ ℉ ";

/// Whether the text is a currency's code, or its symbol with up to three letters, such as US$.
bool is_currency(std::string_view text) {
  if (is_listed(text, currency_codes)) return true;
  for (int i = 0; i < 3 && !text.empty() && is_letter(text[0]); ++i) text.remove_prefix(1);
  std::int32_t symbol = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                     std::ssize(text), &symbol);
  return size > 0 && utf8proc_category(symbol) == UTF8PROC_CATEGORY_SC && text.size() - size <= 3 &&
         std::ranges::all_of(text.substr(size), is_letter);
}

bool is_known_unit(std::string_view text) {
  if (text.starts_with("°") || text.starts_with("º")) return text.size() <= 4;
  take_prefix(text, {"sq ", "sq. ", "sq.", "square ", "cu ", "cu. ", "cubic ", "fl ", "fl. "});
  if (is_listed(text, " feet ft. in. oz. ")) return true;
  if (text == "deg C" || text == "deg F" || text == "per cent") return true;
  text = text.substr(0, text.find('/'));  // km/h is as good as km
  return text.size() == 1 ? std::string_view("%\"gmshlLWVkKM").find(text[0]) != text.npos
                          : is_listed(text, known_units);
}

/// The length of the digits at the start, with their separators and any exponent.
std::size_t digits_length(std::string_view text) {
  std::string_view rest = text;
  std::size_t length = 0;
  do {
    if (rest.empty() || !is_digit(rest[0])) break;
    rest = {std::ranges::find_if_not(rest, is_digit), rest.end()};
    length = text.size() - rest.size();
  } while (take_prefix(
      rest, {".", ",", " ", "'", "’", "\u00a0", "\u202f", "e-", "e+", "e", "E-", "E+", "E"}));
  return length;
}

std::string_view without_spaces(std::string_view text) {
  take_prefix(text, {"\u202f", "\u2009"});
  return unpadded(text);
}

/// Removes one of the marks from either end of the text.
bool take_mark(std::string_view& text, std::initializer_list<std::string_view> marks) {
  const std::size_t size = text.size();
  if (!take_prefix(text, marks)) {
    const auto* mark = std::ranges::find_if(marks, [&](auto each) { return text.ends_with(each); });
    if (mark == marks.end()) return false;
    text.remove_suffix(mark->size());
  }
  text = without_spaces(text);
  return text.size() < size;
}

/// Judges the text after the digits. Returns false if it can't be a unit.
bool set_unit(Amount& amount, std::string_view text, bool after_space) {
  constexpr std::size_t longest_unit = 12;
  const auto fits_a_word = [](char c) {
    return is_letter(c) || c == '/' || c == '.' || (c & 0x80) != 0;
  };
  if (text.size() > longest_unit) return false;
  if (is_currency(text)) {
    amount.kind = UnitKind::currency;
  } else if (is_known_unit(text)) {
    amount.kind = UnitKind::known;
  } else if (std::ranges::all_of(text, fits_a_word) && !is_listed(text, " st nd rd th ")) {
    amount.kind = after_space ? UnitKind::word : UnitKind::letters;
  } else {
    return false;
  }
  // Case tells mW from MW, but these units have no twin.
  const std::string unit =
      is_listed(text, " kg km cm lb lbs oz ") ? name_key(text) : std::string(text);
  text = unit;
  const bool is_plural = text.size() > 2 && text.ends_with('s') &&
                         is_letter(text[text.size() - 2]) &&
                         (amount.kind == UnitKind::word || text == "lbs" || text == "hrs");
  amount.unit = text.substr(0, text.size() - (is_plural ? 1 : 0));
  return true;
}

}  // namespace

std::optional<Amount> split_amount(std::string_view cell) {
  constexpr std::size_t longest_prefix = 12;
  const std::initializer_list<std::string_view> minus{"-", "−", "–"};
  cell = unpadded(cell);
  const std::size_t first_digit = std::ranges::find_if(cell, is_digit) - cell.begin();
  if (first_digit > longest_prefix) return {};
  if (first_digit == cell.size()) {  // A spreadsheet's accounting format writes zero as "$ -".
    if (!take_mark(cell, minus) || !is_currency(cell)) return {};
    return Amount{"0", false, std::string(cell), UnitKind::currency};
  }
  const std::size_t end = first_digit + digits_length(cell.substr(first_digit));
  const bool starts_at_mark = first_digit > 0 &&
                              (cell[first_digit - 1] == '.' || cell[first_digit - 1] == ',') &&
                              (first_digit == 1 || !is_letter(cell[first_digit - 2]));
  const std::size_t start = first_digit - (starts_at_mark ? 1 : 0);
  Amount amount{.digits = cell.substr(start, end - start)};
  std::string_view before = without_spaces(cell.substr(0, start));
  std::string_view after = without_spaces(cell.substr(end));
  const bool after_space = !after.empty() && after.data() != cell.data() + end;
  // In much of Europe, a price of "1200,-" has no cents.
  if (take_prefix(after, {",-", ".-", ",–", ".–"})) after = without_spaces(after);

  // A code such as CAD123 or EUR-7 is no amount.
  if (start > 0 && is_letter(before.empty() ? ' ' : before[0]) &&
      std::ranges::all_of(cell.substr(0, start), [](char c) { return is_letter(c) || c == '-'; }) &&
      amount.digits.find_first_of(".,") == std::string_view::npos) {
    return {};
  }
  if (take_mark(before, {"("})) {
    if (!take_mark(after, {")"})) return {};
    amount.is_negative = true;
  } else if (!take_mark(before, {"+"})) {
    amount.is_negative = take_mark(before, minus);
    if (std::string_view rest = after;
        !amount.is_negative && take_mark(rest, minus) && (rest.empty() || is_currency(rest))) {
      amount.is_negative = true;
      after = rest;
    }
  }
  // R is the rand only before cents, since it also starts codes.
  const std::size_t mark = amount.digits.find_last_of(".,");
  const bool is_rand = before == "R" && mark != cell.npos && mark + 3 == amount.digits.size();
  if (!before.empty() && !is_currency(before) && !is_rand) return {};
  if (!after.empty() && !set_unit(amount, after, after_space)) return {};
  if (!before.empty()) {  // With both, as in $5k or $5/hr, the unit is the pair.
    amount.kind = after.empty() ? UnitKind::currency : UnitKind::word;
    amount.unit.insert(0, before);
  }
  if (!marked_number(amount.digits, '.') && !marked_number(amount.digits, ',')) return {};
  if (std::ranges::count(amount.digits, '.') == 3 && amount.digits.find(',') == cell.npos &&
      amount.unit.empty()) {
    return {};  // It may be an IP address.
  }
  return amount;
}

bool is_unit_name(std::string_view cell) {
  const bool in_brackets = (cell.starts_with('(') && cell.ends_with(')')) ||
                           (cell.starts_with('[') && cell.ends_with(']'));
  take_prefix(cell, {"in "});
  return in_brackets || is_currency(cell) || is_known_unit(cell) ||
         is_listed(cell, " years months days hours minutes seconds percent count units ");
}

}  // namespace matchstick::detail
