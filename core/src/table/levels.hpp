#pragma once

#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// A column of any kind, seen as categories. A level is one distinct `category_key`.
struct Levels {
  static constexpr std::int32_t gap = -1;

  std::vector<std::string> names;   ///< each level's commonest spelling
  std::vector<Index> counts;        ///< each level's number of rows
  std::vector<std::int32_t> codes;  ///< each row's level, or `gap`
  std::vector<std::string> merged;  ///< for messages, the pairs of spellings that count as one

  /// The number of rows that have a value.
  Index present() const;
  /// Whether there are fewer than two rows for each level, and enough levels to tell.
  bool hardly_repeat() const;
};

/// Maps a label's normal spelling to the label that takes its place. An entry also applies to the
/// label's other spellings, unless they have their own.
using LabelMap = std::map<std::string, std::string>;

Levels levels_of(const Table& table, Index column, std::span<const Index> rows,
                 Rules rules = Rules::current, const LabelMap& renamed = {});

}  // namespace matchstick::detail
