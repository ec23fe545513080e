#pragma once

#include <string>
#include <vector>

#include "core/src/table/records.hpp"

namespace matchstick::detail {

/// Counts the lines that the rules have passed over, so that the run can say so.
class SkippedLines {
 public:
  /// `what` is a literal that completes "skipped ... as", such as "a footer".
  void add(std::string_view what, const Record& record);
  std::vector<std::string> notes(const std::string& source) const;

 private:
  struct Group {
    std::string_view what;
    Index first_line = 0;
    std::string first_cell;
    Index lines = 0;
  };

  std::vector<Group> groups_;
};

}  // namespace matchstick::detail
