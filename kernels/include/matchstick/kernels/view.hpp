#pragma once

#include <matchstick/kernels/device.hpp>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick {

/// A matrix in memory that someone else owns: element (r, c) lies `r * row_stride +
/// c * column_stride` elements from `data`. Use it as `View` or `ConstView`.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  Scalar scalar = Scalar::float32;
  Device device;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 1;

  BasicView() = default;

  /// Views a contiguous row-major matrix of a type that is known only at run time.
  BasicView(Void* start, Scalar type, Index row_count, Index column_count, Device place = {});

  /// Views a contiguous row-major matrix.
  template <class T>
    requires Element<std::remove_const_t<T>> && std::is_convertible_v<T*, Void*>
  BasicView(T* start, Index row_count, Index column_count, Device place = {})
      : BasicView(start, scalar_of<std::remove_const_t<T>>, row_count, column_count, place) {}

  /// A `View` is also a `ConstView`.
  template <class Other>
    requires std::is_same_v<const Other, Void> && (!std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : data(other.data),
        scalar(other.scalar),
        device(other.device),
        rows(other.rows),
        columns(other.columns),
        row_stride(other.row_stride),
        column_stride(other.column_stride) {}

  Index size() const { return rows * columns; }
  bool empty() const { return rows == 0 || columns == 0; }
  bool is_contiguous() const {
    return (columns <= 1 || column_stride == 1) && (rows <= 1 || row_stride == columns);
  }

  /// Returns the same shape with other strides, which may be zero or negative.
  BasicView strided(Index new_row_stride, Index new_column_stride) const;
  BasicView transposed() const;
  /// Returns `count` rows, starting at `first` and `step` apart.
  BasicView slice_rows(Index first, Index count, Index step = 1) const;
  /// Returns `count` columns, starting at `first` and `step` apart.
  BasicView slice_columns(Index first, Index count, Index step = 1) const;
  /// Returns the main diagonal, as one column.
  BasicView diagonal() const;
  /// Repeats a single row, column or element to fill this shape.
  BasicView broadcast(Index row_count, Index column_count) const;
  /// Returns the elements of a contiguous view in another shape of the same size.
  BasicView reshaped(Index row_count, Index column_count) const;

  /// Returns one element of a view on the CPU, after checking the type, device and bounds.
  template <Element T>
  auto& at(Index row, Index column) const {
    using Target = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return static_cast<Target*>(data)[checked_offset(scalar_of<T>, row, column)];
  }

 private:
  Index checked_offset(Scalar type, Index row, Index column) const;
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// An input of an element-wise operation: a view of the output's shape, a 1x1 view (a scalar on
/// the device), or a number (a scalar on the host).
struct Operand {
  ConstView view;
  double number = 0;
  bool is_number = false;

  Operand(ConstView values) : view(values) {}
  Operand(View values) : view(values) {}
  Operand(double value) : number(value), is_number(true) {}
};

}  // namespace matchstick
