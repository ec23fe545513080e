#include "core/src/table/frame_reader.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <set>

#include "core/src/table/dialect_detection.hpp"

namespace matchstick::detail {
namespace {

using ColumnType = FrameColumn::Type;

/// So many rows show a column's kind, as they do in a file.
constexpr Index sample_rows = 1000;

double number_at(const ConstView& column, Index row, bool takes_as_written) {
  const Index offset = row * column.row_stride;
  if (column.scalar == Scalar::float64) return static_cast<const double*>(column.data)[offset];
  const float value = static_cast<const float*>(column.data)[offset];
  return takes_as_written ? as_written(value) : value;
}

/// A number, a date or a time of day as a file would have it.
std::string cell_text(const FrameColumn& column, Index row) {
  const double value = number_at(column.numbers, row, true);
  if (std::isnan(value)) return "";
  if (column.type == ColumnType::number) return number_text(value);
  // A float64 of days tells microseconds apart, and no more.
  constexpr std::int64_t per_day = 86'400'000'000;
  const std::int64_t micros =
      std::min<std::int64_t>(std::llround((value - std::floor(value)) * per_day), per_day - 1);
  const std::int64_t seconds = micros / 1'000'000;
  std::string time =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (micros % 1'000'000 != 0) time += fmt::format(".{:06}", micros % 1'000'000);
  if (column.type == ColumnType::time_of_day) return time;
  return micros == 0 ? date_text(value) : date_text(value) + " " + time;
}

/// Whether the column's own values are of the kind that is asked for.
bool is_as_requested(const FrameColumn& column, const Request& request) {
  const Reading reading = request.reading;
  if (column.type == ColumnType::text) return false;
  if (reading == Reading::guess) return !column.is_category;
  if (column.type == ColumnType::number)
    return reading == Reading::number || reading == Reading::label;
  const bool needs_time = request.trained != nullptr && request.trained->is_time_of_day;
  return reading == Reading::date && needs_time == (column.type == ColumnType::time_of_day);
}

/// Whether the cells are text as someone wrote it, in a notation that has to be found out.
bool is_written(const FrameColumn& column) {
  return column.type == ColumnType::text && !column.is_printed;
}

/// Whether a file would have the column as text, so that it needn't be asked for as categories.
bool holds_words(const FrameColumn& column, const CellFormat& format) {
  if (column.type != ColumnType::text) return false;
  std::unordered_map<std::string_view, Index> counts;
  for (Index row = 0; row < column.rows(); ++row) ++counts[unpadded(column.texts[row])];
  ColumnStatistics statistics(format);
  for (const auto& [cell, rows] : counts) statistics.add(cell, rows);
  return statistics.kind().value_or(Kind::text) == Kind::text;
}

}  // namespace

void FrameColumn::hold(std::vector<double> values) {
  const auto held = std::make_shared<const std::vector<double>>(std::move(values));
  numbers = {held->data(), std::ssize(*held), 1};
  owner = held;
}

double as_written(float value) {
  if (!std::isfinite(value) || (value == std::trunc(value) && std::abs(value) <= 0x1p24F))
    return value;
  std::array<char, 32> text;
  double wide = 0;
  std::from_chars(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr,
                  wide);
  return wide;
}

double days_of(std::int64_t ticks, std::int64_t ticks_per_second) {
  constexpr std::int64_t day = std::chrono::seconds(std::chrono::days(1)).count();
  const std::int64_t per_day = day * ticks_per_second;
  const std::int64_t days = ticks / per_day - (ticks % per_day < 0 ? 1 : 0);
  const std::int64_t rest = (ticks % per_day + per_day) % per_day;
  const std::int64_t seconds = rest / ticks_per_second;
  const double fraction =
      static_cast<double>(rest % ticks_per_second) / static_cast<double>(ticks_per_second);
  return static_cast<double>(days) + (static_cast<double>(seconds) + fraction) / day;
}

FrameReader::FrameReader(std::shared_ptr<const Frame> frame, Dialect dialect,
                         const Notation& trained)
    : frame_(std::move(frame)), dialect_(std::move(dialect)), trained_decimal_(trained.decimal) {
  if (!dialect_.missing) dialect_.missing = usual_gap_marks();
  std::set<std::string> seen;
  for (const FrameColumn& column : frame_->columns) {
    std::string name = normalized(column.name);
    if (name.empty()) name = fmt::format("{}{}", frame_->has_names ? "unnamed " : "", seen.size());
    if (!seen.insert(name).second)
      reject("{}: two columns are named {}; rename one", frame_->source, in_quotes(name));
    if (column.type != ColumnType::other && column.rows() != frame_->rows) {
      reject("{}: has {} rows, but {} has {}", frame_->source, frame_->rows, in_quotes(name),
             column.rows());
    }
    names_.push_back(std::move(name));
  }
}

Table FrameReader::blank(std::span<const Request> requests) const {
  Table table = blank_table<double>(frame_->rows, std::ssize(requests));
  table.source = frame_->source;
  table.has_header = frame_->has_names;
  for (Field& field : table.fields) {
    field.position = requests[field.slot].position;
    field.name = names_[field.position];
  }
  return table;
}

Table FrameReader::read(std::span<const Request> requests) {
  Table table = blank(requests);
  std::vector<Index> copied;
  std::vector<Index> parsed;
  std::vector<Request> parsed_requests;
  for (Index i = 0; i < table.columns(); ++i) {
    const FrameColumn& column = frame_->columns[requests[i].position];
    if (column.type == ColumnType::other) {
      reject("{}: {} holds neither numbers, text, booleans nor dates; convert it or leave it out",
             table.source, table.column_name(i));
    }
    const bool is_copied = is_as_requested(column, requests[i]);
    (is_copied ? copied : parsed).push_back(i);
    if (!is_copied) parsed_requests.push_back(requests[i]);
  }
  copy_numbers(table, copied);
  if (!parsed.empty()) read_cells(table, parsed, std::move(parsed_requests));
  table.check_finite();
  table.mark_gaps(CellFormat('.', false, *dialect_.missing).gap_numbers());
  return table;
}

void FrameReader::copy_numbers(Table& table, std::span<const Index> columns) {
  constexpr Index block = 128;  // so few rows that they stay in the cache
  double* const values = std::get<double*>(table.values);
  for (Index first = 0; first < table.rows; first += block) {
    const Index end = std::min(first + block, table.rows);
    for (const Index i : columns) {
      const FrameColumn& column = frame_->columns[table.fields[i].position];
      const bool may_show_mark = table.has_header && column.type == ColumnType::number;
      for (Index row = first; row < end; ++row) {
        const double value = number_at(column.numbers, row, table.has_header);
        values[row * table.row_stride + i] = value;
        if (!decimal_ && may_show_mark && value > std::floor(value)) decimal_ = '.';
      }
    }
  }
  for (const Index i : columns) {
    const ColumnType type = frame_->columns[table.fields[i].position].type;
    table.fields[i].kind = type == ColumnType::number ? Kind::number : Kind::date;
    table.fields[i].notation.is_time_of_day = type == ColumnType::time_of_day;
  }
}

Record FrameReader::record_of(Index row, std::span<const Request> requests) const {
  Record record{.line = row};
  record.bounds.reserve(requests.size());
  for (const Request& request : requests) {
    const FrameColumn& column = frame_->columns[request.position];
    const std::size_t start = record.text.size();
    if (column.type == ColumnType::text) {
      record.text += column.texts[row];
    } else {
      record.text += cell_text(column, row);
    }
    if (record.text.size() > max_row_bytes)
      reject("{} row {}: has more than {} bytes of text", frame_->source, row, max_row_bytes);
    record.bounds.emplace_back(start, record.text.size());
  }
  return record;
}

/// The numbers in text show their mark as a file's do. Where they leave it in doubt, it is that of
/// training, or else a point if other columns have fractions.
void FrameReader::find_decimal_mark(std::span<const Request> requests) {
  std::vector<Request> may_be_numbers;
  std::ranges::copy_if(requests, std::back_inserter(may_be_numbers), [&](const Request& request) {
    return request.reading != Reading::text && is_written(frame_->columns[request.position]);
  });
  std::optional<char> found = dialect_.decimal;
  for (Index first = 0; !found && !may_be_numbers.empty() && first < frame_->rows;
       first += sample_rows) {
    std::vector<Record> sample;
    sample.reserve(sample_rows);
    for (Index row = first; row < std::min(first + sample_rows, frame_->rows); ++row)
      sample.push_back(record_of(row, may_be_numbers));
    found =
        find_decimal(sample, ',', trained_decimal_ ? trained_decimal_ : decimal_, frame_->source);
  }
  if (found) decimal_ = found;
}

void FrameReader::read_cells(Table& table, std::span<const Index> columns,
                             std::vector<Request> requests) {
  find_decimal_mark(requests);
  const CellFormat format(decimal_.value_or('.'), decimal_.has_value(), *dialect_.missing);
  const CellFormat plain('.', false, *dialect_.missing);
  std::vector<Record> sample;
  sample.reserve(sample_rows);
  for (Index row = 0; row < std::min(sample_rows, table.rows); ++row)
    sample.push_back(record_of(row, requests));
  std::vector<ColumnBuilder> builders;
  builders.reserve(requests.size());
  for (Request request : requests) {
    const FrameColumn& column = frame_->columns[request.position];
    if (request.reading == Reading::guess && column.is_category && !holds_words(column, format))
      request.reading = Reading::text;
    request.position = std::ssize(builders);
    builders.emplace_back(std::move(request), is_written(column) ? format : plain,
                          dialect_.date_order, sample);
  }

  Table cells = blank(requests);
  double* next = std::get<double*>(cells.values);
  for (Index row = 0; row < table.rows; ++row) {
    const Record record = record_of(row, requests);
    for (ColumnBuilder& builder : builders) {
      try {
        *next++ = builder.add(record, row);
      } catch (const InputError& error) {
        reject("{}: {}", cells.place(row, builder.position()), error.what());
      }
    }
  }
  settle_columns(builders, cells);

  double* const values = std::get<double*>(table.values);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index i = 0; i < cells.columns(); ++i)
      values[row * table.row_stride + columns[i]] = cells(row, i);
  }
  std::vector<std::string> conversions;
  for (Index i = 0; i < cells.columns(); ++i) {
    Field& field = table.fields[columns[i]] = std::move(cells.fields[i]);
    field.slot = columns[i];
    if (const std::string conversion = builders[i].conversion(); !conversion.empty())
      conversions.push_back(fmt::format("{} ({})", field.name, conversion));
  }
  if (!conversions.empty())
    notes_.push_back(fmt::format("{}: converted: {}", table.source, brief_list(conversions)));
}

}  // namespace matchstick::detail
