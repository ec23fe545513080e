#include "core/src/table/dates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <cmath>
#include <cstring>
#include <ctime>

#include "core/src/support/text.hpp"

namespace matchstick::detail {
namespace {

constexpr double seconds_per_day = 86'400;

/// A time may follow any pattern that has a day. A space stands for any spaces, or for none.
struct DatePattern {
  const char* text;
  std::optional<DateOrder> order = {};
  bool has_day = has('d');
  bool has_month_name = has('b');
  bool has_short_year = has('y');
  bool has_dots = has('.');
  bool has_quarter = has('Q');  ///< which is read as a month from 1 to 4
  bool ends_in_year = std::string_view(text).ends_with('Y');

  constexpr bool has(char c) const {
    return std::string_view(text).find(c) != std::string_view::npos;
  }
};

constexpr DateOrder dmy = DateOrder::dmy;
constexpr DateOrder mdy = DateOrder::mdy;
constexpr DateOrder ymd = DateOrder::ymd;

constexpr DatePattern date_patterns[] = {{"%Y-%m-%d"},
                                         {"%Y/%m/%d"},
                                         {"%Y.%m.%d"},
                                         {"%Y-%b-%d"},
                                         {"%Y/%b/%d"},
                                         {"%Y %b %d"},
                                         {"%Y年%m月%d日"},
                                         {"%d/%m/%Y", dmy},
                                         {"%d/%m/%y", dmy},
                                         {"%m/%d/%Y", mdy},
                                         {"%m/%d/%y", mdy},
                                         {"%y/%m/%d", ymd},
                                         {"%d.%m.%Y", dmy},
                                         {"%d.%m.%y", dmy},
                                         {"%m.%d.%Y", mdy},
                                         {"%m.%d.%y", mdy},
                                         {"%y.%m.%d", ymd},
                                         {"%d-%m-%Y", dmy},
                                         {"%d-%m-%y", dmy},
                                         {"%m-%d-%Y", mdy},
                                         {"%m-%d-%y", mdy},
                                         {"%y-%m-%d", ymd},
                                         {"%d %b %Y"},
                                         {"%d %b %y"},
                                         {"%d %b, %Y"},
                                         {"%d. %b %Y"},
                                         {"%d-%b-%Y"},
                                         {"%d-%b-%y"},
                                         {"%d/%b/%Y"},
                                         {"%d/%b/%y"},
                                         {"%b %d, %Y"},
                                         {"%b %d %Y"},
                                         {"%b-%d-%Y"},
                                         {"%b/%d/%Y"},
                                         {"%b %d %H:%M:%S %Y"},
                                         {"%b %d %H:%M:%S %z %Y"},
                                         {"%b %d %H:%M:%S UTC %Y"},
                                         {"%b %d %H:%M:%S GMT %Y"},
                                         {"%Y-%m"},
                                         {"%Y/%m"},
                                         {"%YM%m"},
                                         {"%Y %b"},
                                         {"%Y-%b"},
                                         {"%m/%Y"},
                                         {"%m-%Y"},
                                         {"%b %Y"},
                                         {"%b, %Y"},
                                         {"%b-%Y"},
                                         {"%b/%Y"},
                                         {"%b-%y"},
                                         {"%b '%y"},
                                         {"%Y Q%m"},
                                         {"%Y-Q%m"}};

/// The patterns that start with no field.
constexpr DatePattern quarter_first_patterns[] = {{"Q%m %Y"}, {"Q%m-%Y"}, {"Q%m/%Y"}};

/// The zones of RFC 822, and some others whose names have one usual meaning, with their hours ahead
/// of UTC.
constexpr std::pair<std::string_view, int> zones[] = {
    {"Z", 0},    {"UTC", 0},  {"GMT", 0},   {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5},
    {"MST", -7}, {"MDT", -6}, {"PST", -8},  {"PDT", -7}, {"CET", 1},  {"CEST", 2}, {"BST", 1},
    {"WET", 0},  {"WEST", 1}, {"EET", 2},   {"EEST", 3}, {"MSK", 3},  {"HKT", 8},  {"SGT", 8},
    {"JST", 9},  {"KST", 9},  {"AEST", 10}, {"AEDT", 11}};

/// Moves `text`, which must end at a NUL, past the pattern if it starts with that.
bool take_pattern(std::string_view& text, const char* pattern, std::tm& fields) {
  static const locale_t english = newlocale(LC_ALL_MASK, "C", nullptr);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it ends at a NUL.
  const char* const end = strptime_l(text.data(), pattern, &fields, english);
  if (end != nullptr) text.remove_prefix(end - text.data());
  return end != nullptr;
}

/// The seconds by which the zone in the whole text is ahead of UTC.
std::optional<double> zone_seconds(std::string_view text) {
  if (text.empty()) return 0;
  take_prefix(text, {" "});
  const auto* zone = std::ranges::find_if(
      zones, [&](const auto& entry) { return take_prefix(text, {entry.first}); });
  const int named = zone != std::end(zones) ? 3600 * zone->second : 0;
  if (text.empty()) return named;
  std::tm fields{};
  if (!take_pattern(text, "%z", fields)) return {};
  const bool ends_in_a_name = text.starts_with(' ') && std::ranges::none_of(text, is_digit);
  if (!text.empty() && !ends_in_a_name) return {};
  return named + fields.tm_gmtoff;
}

/// The seconds after midnight of the whole text, such as 9:30, 9 PM or 21:30:15.5+01:00.
/// After a date it may also have dots, as Oracle writes it.
std::optional<double> clock_seconds(std::string_view text, bool after_date) {
  std::tm fields{};
  if (text.starts_with("24:") && take_prefix(text, {"24"})) {
    fields.tm_hour = 24;
  } else if (text.empty() || !is_digit(text[0]) || !take_pattern(text, "%H", fields)) {
    return {};
  }
  const auto take_two_digits = [&](const char* pattern) {
    return text.size() >= 3 && is_digit(text[2]) && take_pattern(text, pattern, fields);
  };
  const bool has_dots = after_date && text.starts_with('.');
  const bool has_minutes = take_two_digits(has_dots ? ".%M" : ":%M");
  double seconds = 60 * fields.tm_min;
  if (has_minutes && take_two_digits(has_dots ? ".%S" : ":%S")) seconds += fields.tm_sec;
  double fraction = 0;
  if (has_minutes && text.size() > 1 && text[0] == '.' && is_digit(text[1])) {
    const char* const begin = text.data();
    const char* const end = begin + text.size();
    text = {std::from_chars(begin, end, fraction, std::chars_format::fixed).ptr, end};
  }
  const bool is_pm = take_prefix(text, {" PM", "PM", "\u202fPM", " P.M."});
  if (is_pm || take_prefix(text, {" AM", "AM", "\u202fAM", " A.M."})) {
    if (fields.tm_hour > 12) return {};
    fields.tm_hour = fields.tm_hour % 12 + (is_pm ? 12 : 0);
  } else if (!has_minutes) {
    return {};
  }
  const std::optional<double> zone = zone_seconds(text);
  if (!zone) return {};
  return 3600 * fields.tm_hour + seconds + fraction - *zone;
}

std::optional<Moment> match_date(std::string_view text, const DatePattern& pattern) {
  const std::string_view whole = text;
  std::tm fields{};
  fields.tm_mday = 1;
  if (!take_pattern(text, pattern.text, fields)) return {};
  const std::string_view date = whole.substr(0, whole.size() - text.size());
  // Two digits more often mean a birth in 1950 than a day in 2050, which is what %y would give.
  constexpr int last_short_year = 2039;
  int year = fields.tm_year + 1900;
  if (pattern.has_short_year && year > last_short_year) year -= 100;
  if (pattern.has_quarter) fields.tm_mon *= 3;
  // %Y would take fewer than four digits, and a version such as 1.2.10 is no date.
  if (pattern.ends_in_year && (date.size() < 4 || number_in(date.substr(date.size() - 4)) != year ||
                               !is_digit(date[date.size() - 4]))) {
    return {};
  }
  if (pattern.has_short_year &&
      (!is_digit(date[date.size() - 2]) || (pattern.has_dots && date.size() < 8)))
    return {};

  std::optional<double> seconds =
      3600 * fields.tm_hour + 60 * fields.tm_min + fields.tm_sec - fields.tm_gmtoff;
  if (!text.empty()) {
    // SAS writes 31JAN24:10:20:30, but in "31 Jan 10:20:30" the 10 is no year.
    const bool may_take_colon = !pattern.has_short_year || date.find(' ') == date.npos;
    if (!pattern.has_day || !(take_prefix(text, {"T", " AT ", " - ", " ", ", "}) ||
                              (may_take_colon && take_prefix(text, {":"})))) {
      return {};
    }
    while (take_prefix(text, {" "})) {
    }
    seconds = clock_seconds(text, true);
  }
  const auto day = std::chrono::year(year) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!seconds || !day.ok()) return {};
  const auto days = static_cast<double>(std::chrono::sys_days(day).time_since_epoch().count());
  return Moment{
      .days = days + *seconds / seconds_per_day,
      .needs_order = pattern.order.has_value(),
      .is_terse = !pattern.has_month_name && (pattern.has_short_year || !pattern.has_day)};
}

/// Copies a cell in upper case, and without what `strptime` doesn't know: the T of SEPT, the full
/// stop of JAN. and the ending of 1ST. A decimal comma after the seconds becomes a point.
std::string_view tidy_date(std::string_view cell, std::array<char, 72>& buffer) {
  std::size_t size = 0;
  int letters = 0;
  for (const char c : cell) {
    const bool follows_seconds = size > 6 && buffer[size - 3] == ':' && buffer[size - 6] == ':';
    buffer[size++] = c == ',' && follows_seconds ? '.'
                     : c >= 'a' && c <= 'z'      ? static_cast<char>(c - 'a' + 'A')
                                                 : c;
    letters += is_letter(c) ? 1 : 0;
  }
  buffer[size] = '\0';
  for (std::size_t i = 1; letters >= 3 && i < size; ++i) {
    std::string_view rest(&buffer[i], size - i);
    const std::string_view before(buffer.data(), i);
    if (before.ends_with("SEP") && !rest.starts_with("TE")) take_prefix(rest, {"T"});
    if (i >= 3 && is_letter(before[i - 1]) && is_letter(before[i - 2])) take_prefix(rest, {"."});
    if (is_digit(before.back()) && is_letter(buffer[i]))
      take_prefix(rest, {"ST", "ND", "RD", "TH"});
    if (i + rest.size() == size) continue;
    std::memmove(&buffer[i], rest.data(), rest.size() + 1);
    size = i + rest.size();
  }
  return {buffer.data(), size};
}

/// Whether a cell starts as some pattern does. Most other text fails this, which saves time.
bool may_be_moment(std::string_view cell) {
  constexpr std::string_view months = " jan feb mar apr may jun jul aug sep oct nov dec ";
  if (cell.size() < 3) return false;
  const std::string_view rest(std::ranges::find_if_not(cell, is_digit), cell.end());
  if (rest.empty() || cell.size() - rest.size() > 4) return false;
  if (rest.size() == cell.size()) {
    if (cell[0] == 'Q') return is_digit(cell[1]);
    return std::ranges::any_of(cell, is_digit) && is_letter(cell[1]) &&
           (is_listed(cell.substr(0, 3), months) ||
            is_listed(cell.substr(0, 3), " mon tue wed thu fri sat sun "));
  }
  return !is_letter(rest[0]) || rest[0] == 'M' || rest[0] == 'Q' ||
         is_listed(rest.substr(0, 3), months) ||
         is_listed(rest.substr(0, 2), " am pm st nd rd th ");
}

}  // namespace

std::optional<Moment> parse_moment(std::string_view cell, DateOrder order) {
  std::array<char, 72> buffer;
  if (cell.size() >= buffer.size() || !may_be_moment(cell)) return {};
  std::string_view text = tidy_date(cell, buffer);
  if (text[0] == 'Q') {
    for (const DatePattern& pattern : quarter_first_patterns) {
      if (const std::optional<Moment> moment = match_date(text, pattern)) return moment;
    }
    return {};
  }
  if (std::tm ignored{}; !is_digit(text[0]) && take_pattern(text, "%a", ignored)) {
    take_prefix(text, {", ", " "});
  }
  const auto digits = std::ranges::find_if_not(text, is_digit) - text.begin();
  const char next = digits < std::ssize(text) ? text[digits] : '\0';
  for (const DatePattern& pattern : date_patterns) {
    // Only the patterns whose first field and first separator fit are worth a call.
    const char field = pattern.text[1];
    const char separator = pattern.text[2];
    if ((field == 'b') != (digits == 0) || (field == 'Y') != (digits == 4) ||
        (digits > 0 && separator != next && (separator != ' ' || !is_letter(next))) ||
        pattern.order.value_or(order) != order) {
      continue;
    }
    if (const std::optional<Moment> moment = match_date(text, pattern)) return moment;
  }
  const std::optional<double> seconds = digits <= 2 ? clock_seconds(text, false) : std::nullopt;
  if (!seconds) return {};
  return Moment{.days = *seconds / seconds_per_day, .is_time_of_day = true, .is_terse = true};
}

std::optional<Moment> parse_moment(std::string_view cell) {
  if (!may_be_moment(cell)) return {};
  for (const DateOrder order : {dmy, mdy, ymd}) {
    if (const std::optional<Moment> moment = parse_moment(cell, order)) return moment;
  }
  return {};
}

std::optional<double> date_in(std::string_view cell) {
  const std::optional<Moment> day_first = parse_moment(cell, dmy);
  if (day_first && !day_first->needs_order) return day_first->days;
  const std::optional<Moment> month_first = parse_moment(cell, mdy);
  if (day_first && month_first && day_first->days != month_first->days) return {};
  if (!day_first && !month_first) return {};
  return (day_first ? day_first : month_first)->days;
}

std::string date_text(double days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(std::lround(std::floor(days))))};
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

std::string time_text(double days) {
  const long minutes = std::lround((days - std::floor(days)) * seconds_per_day) / 60;
  return fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

}  // namespace matchstick::detail
