#pragma once

#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// A column of any kind, seen as categories. A level is one distinct category.
struct Levels {
  static constexpr std::int32_t gap = -1;

  std::vector<std::string> names;   ///< each level as it is first spelt
  std::vector<std::string> keys;    ///< their `category_key`s, which all differ
  std::vector<std::int32_t> codes;  ///< for each of the rows: an index into those, or `gap`
};

/// Maps the `category_key` of a label to the label that takes its place.
using LabelMap = std::map<std::string, std::string>;

Levels levels_of(const Table& table, Index column, std::span<const Index> rows,
                 const LabelMap& renamed = {});

}  // namespace matchstick::detail
