#include "core/src/table/totals.hpp"

#include "core/src/table/dialect_detection.hpp"
#include "core/src/table/footer.hpp"

namespace matchstick::detail {
namespace {

/// How a record's numbers compare with those above them. Zeros prove nothing, and don't count.
struct SummaryEvidence {
  Index numbers = 0;
  Index near = 0;  ///< those that are the sum or the mean, but for rounding
  Index exact_sums = 0;
  Index exact_means = 0;  ///< fractions that are the mean to their last digit
};

SummaryEvidence compare_with_rows(const Record& record, std::span<const ColumnBuilder> columns,
                                  const CellFormat& format) {
  SummaryEvidence evidence;
  for (const ColumnBuilder& column : columns) {
    const WrittenNumber number(record[column.position()], format);
    const double value = number.value;
    const Tally tally = value != 0 ? column.tally() : Tally();
    if (tally.count == 0) continue;
    const double mean = tally.sum / static_cast<double>(tally.count);
    ++evidence.numbers;
    evidence.near += number.is_near(tally.sum) || number.is_near(mean) ? 1 : 0;
    // A small sum, or one of only a few numbers, could be chance.
    const bool is_exact = std::abs(value - tally.sum) <= 1e-6 * std::abs(value);
    evidence.exact_sums += is_exact && tally.nonzero >= 5 && std::abs(value) >= 10 ? 1 : 0;
    evidence.exact_means +=
        value != std::trunc(value) && std::abs(value - mean) <= number.rounding ? 1 : 0;
  }
  return evidence;
}

/// Whether the numbers show a summary by themselves, under a label in any language or under none.
bool numbers_prove_summary(const Record& record, const SummaryEvidence& evidence, Index rows,
                           const BodyProfile& body) {
  const bool has_label = !record[0].empty();
  if (!has_label && evidence.exact_sums > 0) return true;
  if (rows < 10) return false;
  if (evidence.exact_sums >= 2 && 2 * evidence.exact_sums > evidence.numbers) return true;
  if (body.recurs(record, 0)) return false;
  if (!has_label) return evidence.exact_means >= 2 && evidence.near == evidence.numbers;
  return evidence.exact_sums == 1 && evidence.numbers == 1 &&
         body.type_of(record[0]) == CellType::word;
}

}  // namespace

WrittenNumber::WrittenNumber(std::string_view cell, const CellFormat& format) {
  const std::optional<Amount> amount = split_amount(cell);
  if (!amount) return;
  value = amount->with_sign(format.number(amount->digits)).value_or(0);
  const std::size_t mark = amount->digits.find(format.decimal());
  const double decimals =
      mark == std::string_view::npos ? 0 : static_cast<double>(amount->digits.size() - mark - 1);
  rounding = 0.501 * std::pow(10, -decimals);
}

bool WrittenNumber::is_near(double exact) const {
  return std::abs(value - exact) <= rounding + 1e-3 * std::abs(value);
}

bool is_summary_row(const Record& record, std::span<const ColumnBuilder> columns, Index rows,
                    const TableLayout& layout) {
  using Meaning = SummaryLabel::Meaning;
  const SummaryEvidence evidence = compare_with_rows(record, columns, layout.format);
  if (numbers_prove_summary(record, evidence, rows, layout.body)) return true;
  const std::optional<SummaryLabel> label = summary_label(record);
  if (!label || rows < 2 || (evidence.numbers == 0 && !layout.body.has_value_columns()))
    return false;
  const std::string key = name_key(record[label->position]);
  const auto is_category = [&](const ColumnBuilder& column) {
    return column.position() == label->position && column.knows_category(record);
  };
  if (std::ranges::any_of(columns, is_category) ||
      layout.body.any_other_row(record, label->position,
                                [&](std::string_view cell) { return name_key(cell) == key; })) {
    return false;
  }
  if (layout.body.is_value_column(label->position))
    return label->position == record.first_nonempty();

  // The other numbers may be rates, which are neither sums nor plain means.
  if (rows >= 10 && evidence.exact_sums > 0) return true;
  const bool agrees = evidence.near > 0 && 2 * evidence.near >= evidence.numbers;
  if (label->meaning == Meaning::other) {  // It could be a name, such as Max or Total Recall.
    return rows >= 10 && evidence.near == evidence.numbers && evidence.near > 1;
  }
  if (label->meaning == Meaning::mean && rows < 4) return false;
  if (agrees || (evidence.numbers == 0 && record.nonempty() < layout.body.width())) return true;
  if (label->meaning == Meaning::mean && (rows < 10 || evidence.numbers == 0)) return false;
  reject(
      "{} line {}: {} suggests a row of totals, but its numbers don't add up; {} to leave it out, "
      "or move it up if it is data",
      layout.source, record.line, in_quotes(record[label->position]),
      advice_to_skip(layout.dialect, record.line));
}

}  // namespace matchstick::detail
