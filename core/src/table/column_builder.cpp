#include "core/src/table/column_builder.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace matchstick::detail {
namespace {

double& value_at(Table& table, Index row, Index column) {
  return std::get<double*>(table.values)[row * table.row_stride + column];
}

}  // namespace

ColumnBuilder::ColumnBuilder(Request request, const CellFormat& format,
                             std::optional<DateOrder> date_order, std::span<const Record> sample)
    : request_(std::move(request)), format_(format), dates_(date_order, request_.trained) {
  const Reading reading = request_.reading;
  if (reading == Reading::text || reading == Reading::verbatim) return;
  std::unordered_map<std::string_view, Index> counts;
  for (const Record& record : sample) ++counts[record[position()]];
  ColumnStatistics statistics(format_);
  for (const auto& [cell, rows] : counts) statistics.add(cell, rows);

  const std::optional<Kind> kind = reading == Reading::number ? Kind::number
                                   : reading == Reading::date ? Kind::date
                                                              : statistics.kind();
  may_hold_numbers_ = kind.value_or(Kind::number) == Kind::number;
  const bool is_guessed = reading == Reading::guess || reading == Reading::label;
  const bool may_be_labels = reading == Reading::label && statistics.has_few_whole_numbers();
  if (!is_guessed || (kind && !is_text(statistics) && !may_be_labels)) take_kind(*kind, statistics);
}

void ColumnBuilder::take_kind(Kind kind, const ColumnStatistics& statistics) {
  kind_ = kind;
  collects_ = false;
  takes_booleans_ = statistics.is_binary();
  if (kind == Kind::number) take_unit(statistics.usual_unit().value_or(Amount()));
}

/// A bare number among amounts of one currency can only be in that currency.
void ColumnBuilder::take_unit(const Amount& amount) {
  unit_ = {.unit = amount.unit, .kind = amount.kind};
  takes_plain_numbers_ = request_.reading != Reading::label &&
                         (amount.unit.empty() || amount.kind == UnitKind::currency);
}

/// Labels keep their spelling if they are dates, or such as "1 star" and "2 stars".
bool ColumnBuilder::is_text(const ColumnStatistics& statistics) const {
  const std::optional<Kind> kind = statistics.kind();
  if (kind == Kind::text || request_.reading != Reading::label) return kind == Kind::text;
  const std::optional<Amount> unit = statistics.usual_unit();
  return kind == Kind::date || (unit && !unit->has_sure_unit() && statistics.has_few_amounts() &&
                                request_.trained == nullptr);
}

double ColumnBuilder::collect(std::string_view raw) {
  auto entry = entry_of_.find(raw);
  if (entry == entry_of_.end()) {
    entry = entry_of_.emplace(raw, entries_.size()).first;
    entries_.push_back({entry->first});
  }
  ++entries_[entry->second].rows;
  return static_cast<double>(entry->second);
}

double ColumnBuilder::read_value(std::string_view cell, Index row) {
  constexpr std::size_t max_spellings = 10'000;
  if (cell.empty()) return NAN;
  if (kind_ == Kind::date) {
    // A mark such as 9999-12-31 comes first, since it is a date too.
    if (format_.is_gap(cell)) return NAN;
    if (const std::optional<double> days = dates_.read(unpadded(cell), row)) return *days;
  } else if (const std::optional<double> number = read_number(cell)) {
    if (request_.reading == Reading::label && spellings_.size() < max_spellings &&
        number_in(cell) == number) {
      spellings_.try_emplace(*number, cell);
    }
    return count(*number);
  }
  if (!format_.is_gap_among_values(unpadded(cell))) reject_cell(cell);
  return NAN;
}

std::optional<double> ColumnBuilder::read_number(std::string_view cell) {
  if (const std::optional<double> bare = format_.number(cell)) {
    if (!unit_.unit.empty() && !format_.is_gap(cell)) check_unit({}, *bare, cell);
    return bare;
  }
  if (takes_booleans_ && is_listed(cell, " true false ") && !format_.is_gap(cell))
    return is_listed(cell, " true ") ? 1 : 0;
  const std::optional<Amount> amount = format_.is_gap(cell) ? std::nullopt : split_amount(cell);
  const std::optional<double> value =
      amount ? amount->with_sign(format_.number(amount->digits)) : std::nullopt;
  if (!value) return {};
  check_unit(*amount, *value, cell);
  has_other_minus_ = has_other_minus_ || (amount->is_negative && cell.find('-') != 0);
  return value;
}

void ColumnBuilder::check_unit(const Amount& amount, double value, std::string_view cell) {
  const ColumnNotation* const trained = request_.trained;
  const bool is_as_trained = trained != nullptr && amount.unit == trained->unit;
  const bool is_usual = amount.unit == unit_.unit;
  if (amount.kind == UnitKind::letters && !is_usual && !is_as_trained) reject_cell(cell);
  if (trained != nullptr && !trained->accepts(amount)) {
    reject("{} has the unit {}, but the model was trained on {}; convert the column",
           in_quotes(cell), in_quotes(amount.unit),
           trained->unit.empty() ? "numbers with no unit" : in_quotes(trained->unit));
  }
  if (is_usual || (amount.unit.empty() && (value == 0 || unit_.kind == UnitKind::currency))) return;
  const bool is_first = tally_.nonzero == 0 && is_as_trained;
  if (unit_.unit.empty() && (amount.kind == UnitKind::currency || is_first))
    return take_unit(amount);
  const auto name = [](const std::string& unit) { return unit.empty() ? "none" : in_quotes(unit); };
  reject(
      "{} is not a number in the column's unit: the units {} and {} are mixed; convert them to "
      "one{}",
      in_quotes(cell), name(amount.unit), name(unit_.unit),
      request_.reading == Reading::guess ? ", or name the column in data.categorical or data.ignore"
                                         : "");
}

void ColumnBuilder::reject_cell(std::string_view cell) const {
  const std::optional<Amount> amount = split_amount(cell);
  if (kind_ == Kind::number && amount && !format_.number(amount->digits)) {
    reject(R"({} is not a number with the decimal mark "{}"; correct it, or set data.decimal)",
           in_quotes(cell), format_.decimal());
  }
  const Reading reading = request_.reading;
  reject("{} is not {}; correct it, or list it in data.missing{}", in_quotes(cell),
         kind_ == Kind::date ? "a date such as 2024-01-31" : "a number",
         reading == Reading::guess   ? "; or name the column in data.categorical or data.ignore"
         : reading == Reading::label ? "; or set data.task to classification"
                                     : "");
}

void ColumnBuilder::settle_kind(Table& table, Index column) {
  const bool is_guessed = request_.reading == Reading::guess || request_.reading == Reading::label;
  if (collects_ && is_guessed) {
    ColumnStatistics statistics(format_);
    for (const Entry& entry : entries_) {
      statistics.add(unpadded(entry.raw), entry.rows);
      if (statistics.is_surely_text(std::ssize(entries_), table.rows)) break;
    }
    const auto is_gap = [&](const Entry& entry) { return format_.is_gap(unpadded(entry.raw)); };
    const bool has_values = statistics.kind() || std::ranges::all_of(entries_, is_gap);
    if (has_values && !is_text(statistics) && !has_twin_labels(statistics)) {
      take_kind(statistics.kind().value_or(Kind::number), statistics);
      Index row = 0;
      try {
        for (; row < table.rows; ++row) {
          double& value = value_at(table, row, column);
          value = read_value(unpadded(entries_[static_cast<Index>(value)].raw), row);
        }
      } catch (const InputError& error) {
        reject("{}: {}", table.place(row, column), error.what());
      }
    }
  }
  if (collects_) store_texts(table, column);
  entries_ = {};
  entry_of_ = {};
  table.fields[column].kind = kind_;
  table.fields[column].spellings = spellings_;
}

void ColumnBuilder::settle_dates(Table& table, Index column,
                                 std::optional<DateOrder> of_other_columns) {
  if (kind_ != Kind::date) {
    table.fields[column].notation.unit = unit_.unit;
    return;
  }
  with_context(table.source + ", " + table.column_name(column), [&] {
    dates_.settle(of_other_columns,
                  [&](Index row, double days) { value_at(table, row, column) = days; });
  });
  table.fields[column].notation = dates_.notation();
}

void settle_columns(std::span<ColumnBuilder> columns, Table& table) {
  std::set<DateOrder> orders;
  for (Index i = 0; i < table.columns(); ++i) {
    columns[i].settle_kind(table, i);
    if (const std::optional<DateOrder> order = columns[i].date_order()) orders.insert(*order);
  }
  orders.erase(DateOrder::ymd);
  for (Index i = 0; i < table.columns(); ++i) {
    columns[i].settle_dates(table, i,
                            orders.size() == 1 ? std::optional(*orders.begin()) : std::nullopt);
  }
}

/// Whether two labels spell one whole number but are different codes, as 007 and 7 are.
bool ColumnBuilder::has_twin_labels(const ColumnStatistics& statistics) const {
  if (request_.reading != Reading::label || !statistics.has_few_whole_numbers()) return false;
  std::map<double, std::string> keys;
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    const std::string text = category_text(unpadded(entry.raw));
    const std::optional<double> value = number_in(text);
    return value &&
           keys.try_emplace(*value, category_key(text)).first->second != category_key(text);
  });
}

/// NA is North America or Namibia, and no gap, among codes such as EU and AS, or EMEA and APAC.
bool ColumnBuilder::is_na_a_code() const {
  Index codes = 0;
  Index others = 0;
  for (const Entry& entry : entries_) {
    const std::string_view cell = unpadded(entry.raw);
    if (format_.is_gap(cell)) continue;
    if (is_listed(cell, " eu emea apac latam ")) return true;
    const bool is_code = cell.size() == 2 && cell != "NO" &&
                         std::ranges::all_of(cell, [](char c) { return c >= 'A' && c <= 'Z'; });
    ++(is_code ? codes : others);
  }
  return codes > others;
}

/// A number is kept in a form that doesn't depend on this file's dialect, or on its unit if the
/// model knows it without one.
std::string ColumnBuilder::category_text(std::string_view cell) const {
  if (const std::optional<double> value = format_.number(cell)) {
    std::string text(cell);
    if (*value != std::trunc(*value)) std::ranges::replace(text, ',', '.');  // 3,10 isn't 3,1.
    return value == number_in(text) ? text : number_text(*value);
  }
  if (request_.trained != nullptr && request_.is_category && !request_.is_category(cell)) {
    const std::optional<Amount> amount = split_amount(cell);
    const std::optional<double> value =
        amount ? amount->with_sign(format_.number(amount->digits)) : std::nullopt;
    if (value && (amount->unit.empty() || amount->unit == request_.trained->unit))
      return number_text(*value);
  }
  return std::string(cell);
}

void ColumnBuilder::store_texts(Table& table, Index column) {
  Field& field = table.fields[column];
  const bool is_verbatim = request_.reading == Reading::verbatim;
  const auto is_na = [](const Entry& entry) { return Record::trimmed(entry.raw) == "NA"; };
  const bool keeps_na = !request_.is_category && format_.has_usual_marks() &&
                        std::ranges::any_of(entries_, is_na) && is_na_a_code();
  const auto is_gap = [&](std::string_view cell) {
    if (is_verbatim || !format_.is_gap(cell) || (keeps_na && cell == "NA")) return false;
    const bool is_usual = !cell.empty() && std::ranges::count(usual_gap_marks(), cell) > 0;
    return !is_usual || !request_.is_category || !request_.is_category(cell);
  };
  const bool is_padded = std::ranges::any_of(
      entries_, [](const Entry& entry) { return entry.raw != Record::trimmed(entry.raw); });
  std::unordered_map<std::string_view, double> codes;  // needed only to merge padded cells
  std::vector<double> values;
  values.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    const std::string_view cell = Record::trimmed(entry.raw);
    const auto next = static_cast<double>(field.texts.size());
    const double value = is_gap(cell) ? NAN
                         : is_padded  ? codes.try_emplace(cell, next).first->second
                                      : next;
    if (value == next) field.texts.push_back(is_verbatim ? std::string(cell) : category_text(cell));
    if (!is_verbatim &&
        entry.raw != (std::isnan(value) ? cell : field.texts[static_cast<Index>(value)])) {
      field.raw_cells.emplace(entry.raw, value);
    }
    values.push_back(value);
  }
  for (Index row = 0; row < table.rows; ++row) {
    double& value = value_at(table, row, column);
    value = values[static_cast<Index>(value)];
  }
}

Tally ColumnBuilder::tally() const {
  Tally tally = tally_;
  for (const Entry& entry : std::span(entries_).first(may_hold_numbers_ ? entries_.size() : 0)) {
    const std::optional<double> value = format_.number(unpadded(entry.raw));
    if (!value) continue;
    tally = {tally.sum + *value * static_cast<double>(entry.rows), tally.count + entry.rows,
             tally.nonzero + (value != 0 ? entry.rows : 0)};
  }
  return tally;
}

bool ColumnBuilder::knows_category(const Record& record) const {
  return entry_of_.contains(record.raw(position())) ||
         (request_.is_category && request_.is_category(record[position()]));
}

std::string ColumnBuilder::conversion() const {
  const ColumnNotation dates = dates_.notation();
  if (dates.is_time_of_day) return "times of day";
  if (dates.date_order) {
    return std::array{"day first", "month first",
                      "year first"}[static_cast<int>(*dates.date_order)];
  }
  const std::string unit = unit_.unit.empty() ? "" : "in " + in_quotes(unit_.unit);
  return unit + (!has_other_minus_ ? "" : unit.empty() ? "signs made plain" : ", signs made plain");
}

}  // namespace matchstick::detail
