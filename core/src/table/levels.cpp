#include "core/src/table/levels.hpp"

#include <cmath>
#include <unordered_map>

namespace matchstick::detail {

Levels levels_of(const Table& table, Index column, std::span<const Index> rows,
                 const LabelMap& renamed) {
  Levels levels;
  std::unordered_map<std::string, std::int32_t> by_key;
  const auto code_of = [&](double value) {
    std::string name = normalized(table.fields[column].spelling(value));
    if (const auto entry = renamed.find(category_key(name)); entry != renamed.end()) {
      name = normalized(entry->second);
    }
    const auto [entry, is_new] = by_key.try_emplace(category_key(name), by_key.size());
    if (is_new) {
      levels.names.push_back(std::move(name));
      levels.keys.push_back(entry->first);
    }
    return entry->second;
  };
  std::unordered_map<double, std::int32_t> by_value;
  for (const Index row : rows) {
    const double value = table(row, column);
    if (!std::isnan(value) && !by_value.contains(value)) by_value[value] = code_of(value);
    levels.codes.push_back(std::isnan(value) ? Levels::gap : by_value[value]);
  }
  return levels;
}

}  // namespace matchstick::detail
