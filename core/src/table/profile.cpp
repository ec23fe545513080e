#include "core/src/table/profile.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/table/ids.hpp"

namespace matchstick::detail {
namespace {

std::optional<std::string> why_text_is_useless(const Levels& levels) {
  const Index count = std::ssize(levels.names);
  if (count == 1 && levels.present() == std::ssize(levels.codes)) return "constant";
  if (!levels.hardly_repeat() || has_common_levels(levels)) return std::nullopt;
  Index spaces = 0;
  for (const std::string& name : levels.names) spaces += std::ranges::count(name, ' ');
  return spaces > count ? "free text" : "an id";
}

}  // namespace

std::vector<double> present_values(const Table& table, Index column, std::span<const Index> rows) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const Index row : rows) {
    if (const double value = table(row, column); !std::isnan(value)) values.push_back(value);
  }
  return values;
}

bool has_common_levels(const Levels& levels) {
  constexpr Index common = 10;
  Index rows = 0;
  for (const Index count : levels.counts) rows += count >= common ? count : 0;
  return 5 * rows >= levels.present();
}

std::optional<std::string> why_useless(const Table& table, Index column,
                                       std::span<const Index> rows) {
  if (std::ranges::all_of(rows, [&](Index row) { return std::isnan(table(row, column)); })) {
    return "empty";
  }
  const Kind kind = table.fields[column].kind;
  if (kind == Kind::text) return why_text_is_useless(levels_of(table, column, rows));
  if (kind == Kind::number && is_row_label(table, column)) return "an id";
  return std::nullopt;
}

}  // namespace matchstick::detail
