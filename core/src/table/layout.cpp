#include "core/src/table/layout.hpp"

#include "core/src/table/body.hpp"
#include "core/src/table/column_names.hpp"
#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/header.hpp"

namespace matchstick::detail {
namespace {

constexpr std::size_t sample_records = 1000;

/// The lines above a table that can be told without knowing its delimiter, each as one cell.
struct Preamble {
  std::optional<Record> separator;  ///< Excel's line "sep=;"
  std::vector<Record> comments;

  Index last_line() const {
    return !comments.empty() ? comments.back().line : separator ? separator->line : 0;
  }
};

Preamble read_preamble(Lines& lines, Dialect& dialect) {
  constexpr std::size_t max_comment_lines = 5000;
  Preamble preamble;
  for (std::string_view line = lines.next(); !line.empty(); line = lines.next()) {
    line = line.substr(0, line.find_last_not_of("\r\n") + 1);
    if (dialect.skips(lines.number()) || unpadded(line).empty()) continue;
    Record record = split_at(line, '\n');
    record.line = lines.number();
    if (std::string_view rest = line;
        preamble.last_line() == 0 && take_prefix(rest, {"sep=", "SEP=", "\"sep="}) &&
        !rest.empty() && rest[0] != '"' &&
        rest.find_first_not_of(std::string{rest[0], '"'}) == rest.npos) {
      dialect.delimiter = dialect.delimiter.value_or(rest[0]);
      preamble.separator = std::move(record);
    } else if (!line.starts_with('#')) {
      return preamble;
    } else if (preamble.comments.size() < max_comment_lines) {
      preamble.comments.push_back(std::move(record));
    } else {
      break;
    }
  }
  preamble.comments.clear();  // If every line starts with #, they are rows.
  return preamble;
}

BodyProfile profile_below(Index line, Lines& lines, const Dialect& dialect) {
  std::vector<Record> sample;
  take_sample(lines, dialect, line, sample_records, sample);
  if (sample.empty()) reject("{}: is empty", lines.source());
  return {std::move(sample), CellFormat('.', false, *dialect.missing)};
}

/// NumPy's header "# x y z" has one cell more than its rows.
void drop_lone_hash(Record& record, char delimiter) {
  if (delimiter == ' ' && record[0] == "#") record.bounds.erase(record.bounds.begin());
}

/// The last lines that start with # may be rows, such as "#FF0000,3", or a header, such as
/// "#,name", unless another header follows. Returns how many are.
Index lines_that_are_no_comments(std::span<const Record> comments, const BodyProfile& body,
                                 const HeaderHints& hints, char delimiter) {
  const Record& below = body.sample()[0];
  const BodyProfile::Fit fit = body.fit(below);
  if (hints.has_all_names(below) || (fit.values == 0 && fit.misfits > 0) ||
      (body.width() == 1 && body.is_value_column(0)))
    return 0;
  Index count = 0;
  for (auto line = comments.rbegin(); line != comments.rend(); ++line, ++count) {
    Record record = split_at(line->text, delimiter);
    drop_lone_hash(record, delimiter);
    if (hints.header != false && hints.has_all_names(record) && body.has_row_size(record))
      return count + 1;
    // A quoted cell may hide delimiters, so such a line may be longer.
    const bool may_fit = body.has_row_size(record) || (record.size() > body.width() &&
                                                       line->text.find('"') != std::string::npos);
    const bool may_be_plain_header =
        count == 0 && delimiter != ' ' && hints.expected.empty() && hints.header != false;
    if (!may_fit || (line->text.starts_with("# ") && !may_be_plain_header)) break;
  }
  return count;
}

/// Names the columns from the header, or by their positions. `rows` are the records below `first`.
void name_columns(TableLayout& layout, const Record& first, std::span<const Record> rows) {
  const bool has_header = *layout.dialect.header;
  Index width = first.filled();
  for (const Record& row : rows) width = std::max(width, std::min(row.filled(), first.size()));
  layout.spare_columns = has_header ? 0 : first.size() - width;
  layout.has_row_names = has_header && lacks_row_names(first, rows);
  if (layout.has_row_names) layout.names.emplace_back("unnamed 0");
  for (Index i = 0; i < width; ++i) {
    const std::string name = has_header ? normalized(first[i]) : fmt::to_string(i);
    layout.names.push_back(name.empty() ? fmt::format("unnamed {}", layout.names.size()) : name);
  }
  layout.repeated_names = number_repeated_names(layout.names);
}

/// Finds the titles, the header and the rows of units in the sample.
void read_top(TableLayout& layout, const HeaderHints& hints) {
  constexpr std::size_t max_repeated_titles = 5;
  constexpr int max_units_rows = 8;
  const BodyProfile& body = layout.body;
  std::span<const Record> rest = body.sample();
  const auto pass = [&](std::string_view what, bool may_repeat) {
    if (!what.empty()) layout.skipped.add(what, rest[0]);
    if (may_repeat) layout.headings.push_back(rest[0]);
    layout.lines_above = rest[0].last_line;
    rest = rest.subspan(1);
  };
  for (Index titles = find_table_start(body, hints); titles > 0; --titles) {
    pass("a title", layout.headings.size() < max_repeated_titles && body.fit(rest[0]).values == 0);
  }
  Record first = rest[0];
  if (first.size() > body.width()) drop_lone_hash(first, *layout.dialect.delimiter);
  layout.dialect.header = is_header(first, body, hints);
  if (*layout.dialect.header) {
    // A row could equal a header that has only numbers, or only one word above words.
    const bool is_distinct =
        body.fit(first).misfits > 0 ||
        (first.size() > 1 && !is_value(body.type_of(first[first.first_nonempty()])));
    pass("", is_distinct);
    for (int i = 0; i < max_units_rows && !rest.empty() && is_units_row(rest[0], body, i > 0); ++i)
      pass("units", true);
  }
  name_columns(layout, first, rest);
}

}  // namespace

void TableLayout::take_decimal(std::optional<char> decimal) {
  decimal_is_known = decimal.has_value();
  dialect.decimal = decimal.value_or('.');
  format = CellFormat(*dialect.decimal, decimal_is_known, *dialect.missing);
}

TableLayout detect_layout(Lines& lines, Dialect dialect,
                          std::span<const std::string> expected_names, const Notation& trained) {
  const HeaderHints hints{lines.source(), dialect.header, expected_names};
  if (!dialect.missing) dialect.missing = usual_gap_marks();
  Preamble preamble = read_preamble(lines, dialect);
  if (!dialect.delimiter) dialect.delimiter = find_delimiter(lines, dialect, preamble.last_line());
  BodyProfile body = profile_below(preamble.last_line(), lines, dialect);
  if (const Index count =
          lines_that_are_no_comments(preamble.comments, body, hints, *dialect.delimiter);
      count > 0) {
    preamble.comments.resize(preamble.comments.size() - count);
    body = profile_below(preamble.last_line(), lines, dialect);
  }

  TableLayout layout{lines.source(), dialect, CellFormat('.', false), std::move(body),
                     preamble.last_line()};
  if (preamble.separator) layout.skipped.add("the name of the separator", *preamble.separator);
  for (const Record& comment : preamble.comments) layout.skipped.add("a comment", comment);
  read_top(layout, hints);
  for (const std::string& name : layout.repeated_names) {
    const auto is_it = [&](const std::string& expected) {
      return column_key(expected) == column_key(name);
    };
    if (trained.repeats_names || std::ranges::none_of(expected_names, is_it)) continue;
    reject("{}: two columns are named {}, so either could be the one that is needed; rename one",
           layout.source, in_quotes(name));
  }

  Body rows(lines, layout);
  for (std::size_t bytes = 0; sample_has_room(layout.sample.size(), bytes, sample_records);) {
    const Record* row = rows.next();
    if (row == nullptr) break;
    layout.sample.push_back(*row);
    bytes += row->text.size();
  }
  layout.take_decimal(dialect.decimal ? dialect.decimal
                                      : find_decimal(layout.sample, *dialect.delimiter,
                                                     trained.decimal, layout.source));
  return layout;
}

}  // namespace matchstick::detail
