#include "core/src/table/levels.hpp"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

Index Levels::present() const { return std::reduce(counts.begin(), counts.end()); }

bool Levels::hardly_repeat() const {
  constexpr Index few = 10;
  return std::ssize(names) > few && 2 * std::ssize(names) > present();
}

Levels levels_of(const Table& table, Index column, std::span<const Index> rows, Rules rules,
                 const LabelMap& renamed) {
  // The first pass numbers the distinct values, so that each is spelt and normalized only once.
  Levels levels;
  std::unordered_map<double, std::int32_t> by_value;
  std::vector<std::pair<double, Index>> value_counts;
  levels.codes.reserve(rows.size());
  for (const Index row : rows) {
    const double value = table(row, column);
    levels.codes.push_back(Levels::gap);
    if (std::isnan(value)) continue;
    const auto [entry, is_new] = by_value.try_emplace(value, by_value.size());
    if (is_new) value_counts.emplace_back(value, 0);
    ++value_counts[levels.codes.back() = entry->second].second;
  }

  LabelMap renamed_by_key;
  for (const auto& [from, to] : renamed) renamed_by_key[category_key(from, rules)] = to;
  std::unordered_map<std::string, std::int32_t> by_key;
  std::vector<std::int32_t> level_of_value;
  std::vector<Index> name_counts;
  for (const auto& [value, count] : value_counts) {
    std::string name = normalized(table.fields[column].spelling(value));
    std::string key = category_key(name, rules);
    if (const auto entry = renamed_by_key.find(key); entry != renamed_by_key.end()) {
      const auto exact = renamed.find(normal_spelling(name, rules));
      name = normalized(exact != renamed.end() ? exact->second : entry->second);
      key = category_key(name, rules);
    }
    const auto [entry, is_new] = by_key.try_emplace(std::move(key), by_key.size());
    const std::int32_t level = level_of_value.emplace_back(entry->second);
    if (is_new) {
      levels.names.push_back(std::move(name));
      levels.counts.push_back(count);
      name_counts.push_back(count);
      continue;
    }
    levels.counts[level] += count;
    if (name != levels.names[level]) {
      levels.merged.push_back(in_quotes(levels.names[level]) + " and " + in_quotes(name));
    }
    if (count > name_counts[level] && rules != Rules::version_1) {  // version 1 takes the first
      levels.names[level] = std::move(name);
      name_counts[level] = count;
    }
  }
  for (std::int32_t& code : levels.codes) code = code == Levels::gap ? code : level_of_value[code];
  return levels;
}

}  // namespace matchstick::detail
