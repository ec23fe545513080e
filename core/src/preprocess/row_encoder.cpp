#include "core/src/preprocess/row_encoder.hpp"

#include <array>

#include "kernels/internal/scalars.hpp"

namespace matchstick::detail {

Index whole_rows(std::size_t values, Index width) {
  if (width == 0) reject("predict: no column is named");
  if (values % width != 0) reject("predict: {} values aren't whole rows of {}", values, width);
  return static_cast<Index>(values) / width;
}

RowEncoder::RowEncoder(const Preprocessor& preprocessor)
    : preprocessor_(preprocessor), format_('.', false, preprocessor.gap_marks()) {}

void RowEncoder::find_columns(const RawRows& rows) {
  if (!rows.columns.empty()) {
    if (std::ranges::equal(rows.columns, columns_.all())) return;
    ColumnNames columns({rows.columns.begin(), rows.columns.end()}, "among the columns");
    positions_ =
        columns.positions_of(names_of(preprocessor_.inputs), "predict: an input of the model");
    columns_ = std::move(columns);
    return;
  }
  const ConstView& numbers = rows.numbers;
  if (numbers.device.is_cuda()) {
    reject("predict: the rows are on {}, but must be on the cpu", numbers.device.name());
  }
  if (numbers.columns != std::ssize(preprocessor_.inputs)) {
    reject("predict: the matrix has {} input columns, but the model takes {}", numbers.columns,
           preprocessor_.inputs.size());
  }
  if (numbers.data == nullptr && !numbers.empty()) reject("predict: the rows are a null pointer");
}

std::string RowEncoder::text_of(Place place) const {
  const std::string& name = place.input.name;
  return fmt::format("predict: row {}, column {}", place.row,
                     preprocessor_.has_header ? in_quotes(name) : name);
}

double RowEncoder::value_of(double number, Place place) const {
  if (std::isinf(number)) reject("{}: {} is not a finite number", text_of(place), number);
  for (const double mark : format_.gap_numbers()) {
    if (number == mark || number == static_cast<float>(mark)) return NAN;
  }
  const Input& input = place.input;
  if (input.kind != Kind::text || std::isnan(number)) return number;
  double category = input.category_value(number_text(number), format_);
  if (const auto narrow = static_cast<float>(number); category < 0 && narrow == number) {
    category = input.category_value(fmt::to_string(narrow), format_);  // 0.1F means 0.1
  }
  if (category < 0 && !input.takes_numbers()) {
    reject("{}: has the number {}, but the model takes text there ({}), as a Cell", text_of(place),
           number, brief_list(input.categories));
  }
  return category;
}

double RowEncoder::value_of(const std::string& text, Place place) const {
  const Input& input = place.input;
  const std::string_view cell = unpadded(text);
  if (input.kind == Kind::text) {
    try {
      return input.category_value(cell, format_);
    } catch (const InputError& error) {
      reject("{}: {}", text_of(place), error.what());
    }
  }
  const bool is_date = input.kind == Kind::date;
  const Notation& notation = preprocessor_.notation;
  if (is_date && format_.is_gap(cell)) return NAN;
  if (const auto value =
          is_date ? notation.date(cell, input.name) : notation.number(cell, input.name)) {
    return is_date ? *value : value_of(*value, place);
  }
  if (format_.is_gap_among_values(cell)) return NAN;
  const bool may_be_binary = !input.fill || (input.low >= 0 && input.high <= 1);
  if (!is_date && may_be_binary && is_listed(cell, " true false ")) {
    return is_listed(cell, " true ") ? 1 : 0;
  }
  reject("{}: {} is not {}", text_of(place), in_quotes(cell),
         is_date ? "a date such as 2024-01-31" : "a number in the column's notation");
}

template <class Read>
void RowEncoder::encode_with(const Read& read, Index first, View out) const {
  // Taking one column of several rows at a time spares each cell the choice of its formulas.
  constexpr Index most_rows = 32;
  std::array<double, most_rows> values;
  for (Index done = 0; done < out.rows; done += most_rows) {
    const Index rows = std::min(most_rows, out.rows - done);
    float* next = static_cast<float*>(out.data) + done * out.columns;
    for (Index i = 0; const Input& input : preprocessor_.inputs) {
      for (Index row = 0; row < rows; ++row) values[row] = read(i, {first + done + row, input});
      const float* const scaled = next;
      next = rows == 1
                 ? input.encode(values[0], next)
                 : input.encode(std::span<const double>(values).first(rows), next, out.columns);
      for (Index row = 0; row < rows; ++row) {
        if (!std::isfinite(scaled[row * out.columns]))
          reject_unencodable(text_of({first + done + row, input}), values[row]);
      }
      ++i;
    }
  }
}

void RowEncoder::encode(const RawRows& rows, Index first, View out) const {
  if (!rows.columns.empty()) {
    const auto read = [&](Index i, Place place) {
      const Cell& cell = rows.cells[place.row * rows.columns.size() + positions_[i]];
      return std::visit([&](const auto& value) { return value_of(value, place); }, cell.value());
    };
    encode_with(read, first, out);
    return;
  }
  const ConstView& view = rows.numbers;
  with_scalar(AllScalars(), view.scalar, [&]<class T>() {
    const Matrix<const T> numbers(view);
    const bool has_gap_numbers = !format_.gap_numbers().empty();
    const auto read = [&](Index i, Place place) {
      const double number = numbers(place.row, i);
      const bool is_plain =
          !has_gap_numbers && place.input.kind != Kind::text && !std::isinf(number);
      return is_plain ? number : value_of(number, place);
    };
    encode_with(read, first, out);
  });
}

}  // namespace matchstick::detail
