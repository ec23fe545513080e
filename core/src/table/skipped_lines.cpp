#include "core/src/table/skipped_lines.hpp"

#include <algorithm>

#include "core/src/support/text.hpp"

namespace matchstick::detail {

void SkippedLines::add(std::string_view what, const Record& record) {
  auto group = std::ranges::find(groups_, what, &Group::what);
  if (group == groups_.end()) {
    group =
        groups_.insert(group, {what, record.line, std::string(record[record.first_nonempty()])});
  }
  ++group->lines;
}

std::vector<std::string> SkippedLines::notes(const std::string& source) const {
  std::vector<std::string> notes;
  notes.reserve(groups_.size());
  for (const Group& group : groups_) {
    notes.push_back(fmt::format(
        "{}: skipped line {}{}{} as {}", source, group.first_line,
        group.first_cell.empty() ? "" : " (" + in_quotes(group.first_cell) + ")",
        group.lines > 1 ? fmt::format(" and {} more", group.lines - 1) : "", group.what));
  }
  return notes;
}

}  // namespace matchstick::detail
