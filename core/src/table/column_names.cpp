#include "core/src/table/column_names.hpp"

#include <set>

#include "core/src/support/text.hpp"
#include "kernels/internal/errors.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

std::string column_key(std::string_view name) {
  if (name.size() > 1) take_prefix(name, {"#"});
  return name_key(name);
}

ColumnNames::ColumnNames(std::vector<std::string> names, std::string owner)
    : names_(std::move(names)), owner_(std::move(owner)) {
  for (Index i = 0; i < std::ssize(names_); ++i) by_key_.emplace(column_key(names_[i]), i);
}

std::optional<Index> ColumnNames::find(const std::string& name) const {
  const auto [first, end] = by_key_.equal_range(column_key(name));
  if (std::distance(first, end) == 1) return first->second;
  std::vector<Index> exact;
  for (auto entry = first; entry != end; ++entry) {
    if (normalized(names_[entry->second]) == normalized(name)) exact.push_back(entry->second);
  }
  return exact.size() == 1 ? std::optional(exact[0]) : std::nullopt;
}

Index ColumnNames::position_of(const std::string& name, std::string_view role) const {
  if (const std::optional<Index> position = find(name)) return *position;
  if (!by_key_.contains(column_key(name))) reject_unknown(role, name, owner_, names_);
  reject("{}: more than one column could be {}", role, in_quotes(name));
}

std::vector<Index> ColumnNames::positions_of(std::span<const std::string> names,
                                             std::string_view role) const {
  std::vector<Index> positions;
  std::set<Index> taken;
  for (const std::string& name : names) {
    positions.push_back(position_of(name, role));
    if (taken.insert(positions.back()).second) continue;
    reject("{}: {} is {} that could be two of them, since their names differ only in case", role,
           in_quotes(names_[positions.back()]), owner_);
  }
  return positions;
}

}  // namespace matchstick::detail
