#include <algorithm>
#include <array>
#include <matchstick/kernels/view.hpp>

#include "kernels/internal/errors.hpp"

namespace matchstick {

using detail::reject;

std::string_view name_of(Scalar scalar) {
  constexpr std::array<std::string_view, 5> names{"float32", "float64", "int32", "bfloat16",
                                                  "float16"};
  return names.at(static_cast<std::size_t>(scalar));
}

template <class Void>
BasicView<Void>::BasicView(Void* start, Scalar type, Index row_count, Index column_count,
                           Device place)
    : data(start),
      scalar(type),
      device(place),
      rows(row_count),
      columns(column_count),
      row_stride(column_count) {
  if (rows < 0 || columns < 0) reject("a view can't be {}x{}", rows, columns);
}

template <class Void>
BasicView<Void> BasicView<Void>::strided(Index new_row_stride, Index new_column_stride) const {
  BasicView view = *this;
  view.row_stride = new_row_stride;
  view.column_stride = new_column_stride;
  return view;
}

template <class Void>
BasicView<Void> BasicView<Void>::transposed() const {
  BasicView view = strided(column_stride, row_stride);
  std::swap(view.rows, view.columns);
  return view;
}

template <class Void>
BasicView<Void> BasicView<Void>::slice_rows(Index first, Index count, Index step) const {
  const auto inside = [&](Index row) { return row >= 0 && row < rows; };
  if (count < 0 || (count > 0 && !(inside(first) && inside(first + (count - 1) * step)))) {
    reject("a slice of {} from {} in steps of {} leaves an extent of {}", count, first, step, rows);
  }
  using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
  BasicView view = strided(row_stride * step, column_stride);
  view.rows = count;
  if (!view.empty()) view.data = static_cast<Byte*>(data) + first * row_stride * size_of(scalar);
  return view;
}

template <class Void>
BasicView<Void> BasicView<Void>::slice_columns(Index first, Index count, Index step) const {
  return transposed().slice_rows(first, count, step).transposed();
}

template <class Void>
BasicView<Void> BasicView<Void>::diagonal() const {
  return BasicView(data, scalar, std::min(rows, columns), 1, device)
      .strided(row_stride + column_stride, 1);
}

template <class Void>
BasicView<Void> BasicView<Void>::broadcast(Index row_count, Index column_count) const {
  if ((rows != row_count && rows != 1) || (columns != column_count && columns != 1)) {
    reject("can't broadcast {}x{} to {}x{}", rows, columns, row_count, column_count);
  }
  return BasicView(data, scalar, row_count, column_count, device)
      .strided(rows == row_count ? row_stride : 0, columns == column_count ? column_stride : 0);
}

template <class Void>
BasicView<Void> BasicView<Void>::reshaped(Index row_count, Index column_count) const {
  if (!is_contiguous() || row_count * column_count != size()) {
    reject("can't reshape {}x{} to {}x{}: that takes a contiguous view of the same size", rows,
           columns, row_count, column_count);
  }
  return BasicView(data, scalar, row_count, column_count, device);
}

template <class Void>
Index BasicView<Void>::checked_offset(Scalar type, Index row, Index column) const {
  if (type != scalar || device.is_cuda() || row < 0 || row >= rows || column < 0 ||
      column >= columns) {
    reject("the CPU can't reach a {} at ({}, {}) in a {}x{} view of {} on {}", name_of(type), row,
           column, rows, columns, name_of(scalar), device.name());
  }
  return row * row_stride + column * column_stride;
}

template struct BasicView<void>;
template struct BasicView<const void>;

}  // namespace matchstick
