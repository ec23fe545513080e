#include "core/src/table/body.hpp"

#include <utility>

#include "core/src/table/footer.hpp"

namespace matchstick::detail {
namespace {

bool has_same_cells(const Record& a, const Record& b) {
  for (Index i = 0; i < std::max(a.size(), b.size()); ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace

Body::Body(Lines& lines, const TableLayout& layout)
    : layout_(layout),
      records_(lines, layout.dialect, layout.lines_above),
      skipped_(layout.skipped) {
  rows_start_with_hash_ = layout.body.any_other_row({}, 0, [&](std::string_view cell) {
    return cell.starts_with('#') && layout.body.type_of(cell) == CellType::word &&
           !layout.body.is_value_column(0);
  });
}

const Record* Body::next() {
  read_ahead();
  while (!empty_lines_.empty() && (ahead_.empty() || empty_lines_.front() < ahead_.front().line)) {
    current_ = {.line = empty_lines_.front()};
    empty_lines_.pop_front();
    if (keeps_empty_rows_ && !ahead_.empty()) return &current_;
    skipped_.add("only separators", current_);
  }
  if (ahead_.empty()) return nullptr;
  current_ = std::move(ahead_.front());
  ahead_.pop_front();
  bytes_ahead_ -= current_.text.size();
  return &current_;
}

void Body::read_ahead() {
  constexpr std::size_t max_footer_lines = 100;
  constexpr std::size_t max_footer_bytes = 1U << 20;
  Record& record = current_;  // whose memory is used again
  while (!has_read_all_ && (ahead_.size() < 3 || (ahead_.size() < max_footer_lines + 2 &&
                                                  bytes_ahead_ < max_footer_bytes))) {
    const auto is_same = [&](const Record& heading) { return has_same_cells(record, heading); };
    if (!records_.read(record)) {
      has_read_all_ = true;
      drop_footer();
    } else if (record.has_only_separators) {
      empty_lines_.push_back(record.line);
    } else if (std::ranges::any_of(layout_.headings, is_same)) {
      skipped_.add("a repeat of the header", record);
    } else if (record.text.starts_with('#') && is_comment(record)) {
      skipped_.add("a comment", record);
    } else {
      bytes_ahead_ += record.text.size();
      ahead_.push_back(std::exchange(record, {}));
    }
  }
}

bool Body::is_comment(const Record& record) const {
  const BodyProfile& body = layout_.body;
  if (rows_start_with_hash_ || body.type_of(record[0]) != CellType::word || body.is_row(record))
    return false;
  const bool is_marked =
      record[0] == "#" || record[0].starts_with("# ") || record[0].starts_with("##");
  return is_marked ||
         (body.fit(record).values == 0 && (!body.has_row_size(record) || body.is_value_column(0)));
}

void Body::drop_footer() {
  if (!ahead_.empty() && std::ranges::count(layout_.dialect.skipped_lines, Dialect::last_row) > 0)
    ahead_.pop_back();
  const auto footer = ahead_.end() - footer_length(ahead_, layout_.body);
  std::for_each(footer, ahead_.end(),
                [&](const Record& record) { skipped_.add("a footer", record); });
  ahead_.erase(footer, ahead_.end());
}

bool Body::is_at_end() const {
  constexpr std::size_t max_summary_rows = 10;
  const BodyProfile& body = layout_.body;
  const auto may_follow_totals = [&](const Record& record) {
    return summary_label(record) || (body.has_value_columns() && record.nonempty() == 1 &&
                                     body.fit(record).values == 0 && !body.recurs(record, 0));
  };
  return has_read_all_ && ahead_.size() < max_summary_rows &&
         std::ranges::all_of(ahead_, may_follow_totals);
}

void Body::skip_rest(std::string_view what) {
  skip_latest(what);
  for (const Record& record : ahead_) skipped_.add(what, record);
  ahead_.clear();
}

}  // namespace matchstick::detail
