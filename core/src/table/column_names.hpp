#pragma once

#include <map>
#include <matchstick/kernels/scalar.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace matchstick::detail {

/// The form in which names are matched: the `name_key`, without the "# " of a commented header.
std::string column_key(std::string_view name);

/// Finds columns by name, in a file's header or among a program's cells. Names match whatever their
/// case and padding, unless the case alone tells two columns apart.
class ColumnNames {
 public:
  ColumnNames() = default;
  /// `owner` completes "is not ..." in messages, such as "a column of train.csv".
  ColumnNames(std::vector<std::string> names, std::string owner);

  const std::vector<std::string>& all() const { return names_; }
  /// The only column that has the name, if there is just one.
  std::optional<Index> find(const std::string& name) const;
  /// As `find`, but throws an error that starts with `role` if there is no such column.
  Index position_of(const std::string& name, std::string_view role) const;
  /// The position of each name. Throws if two names would share a column.
  std::vector<Index> positions_of(std::span<const std::string> names, std::string_view role) const;

 private:
  std::vector<std::string> names_;
  std::string owner_;
  std::multimap<std::string, Index> by_key_;
};

}  // namespace matchstick::detail
