#pragma once

// Decides when two texts are the same category or label.

#include <cstddef>
#include <cstdint>
#include <map>

#include "core/src/support/text.hpp"

namespace matchstick::detail {

/// The rules by which columns are judged and encoded. The models and checkpoints of Matchstick
/// 1.0.0 keep version 1, under which case counts, and all spellings of a number are one category.
enum class Rules : std::uint8_t { version_1 = 1, version_2, current = version_2 };

/// The form in which a category is shown: normalized, with 1.0 and +1 as 1, and TRUE as true.
std::string normal_spelling(std::string_view text, Rules rules = Rules::current);

/// The form in which categories and labels are compared. It is the normal spelling, with true as 1
/// and false as 0. Case counts only in a code of one letter, such as a and A, or Aa and AA.
std::string category_key(std::string_view text, Rules rules = Rules::current);

/// Finds a text among a model's categories or labels.
class CategoryIndex {
 public:
  CategoryIndex() = default;
  CategoryIndex(const std::vector<std::string>& names, Rules rules);

  /// The index of the name that has the text's key, or -1. A spreadsheet turns 007 into 7, so
  /// failing that, a number matches the only name that has its value.
  std::ptrdiff_t find(std::string_view text) const;

 private:
  Rules rules_ = Rules::current;
  std::map<std::string, std::ptrdiff_t> by_key_;
  std::map<double, std::ptrdiff_t> by_value_;  ///< -1 where several names have the value
};

/// Names two of the texts that differ only in case, in their letters' width or by a full stop.
std::optional<std::string> look_alikes(const std::vector<std::string>& texts);

}  // namespace matchstick::detail
