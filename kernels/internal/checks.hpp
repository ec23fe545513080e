#pragma once

#include <initializer_list>
#include <matchstick/kernels/stream.hpp>
#include <string_view>

namespace matchstick::detail {

/// Checks the operands of one call. An operand is known by its position in a signature such as
/// "add(out, a, b)", which gives the names for errors. The output is at position 0.
class Checks {
 public:
  explicit Checks(std::string_view signature) : signature_(signature) {}

  /// Does every check for an operation on floating-point views of one shape and type.
  void alike(const Stream& stream, ConstView out, std::initializer_list<ConstView> inputs) const;
  /// Checks that `out` is on the stream's device and has no element twice.
  void output(ConstView out, const Stream& stream) const;
  /// Checks that `view` is on the stream's device, and either is `out` or doesn't overlap it.
  void input(ConstView out, int position, ConstView view, const Stream& stream) const;
  /// Checks that `view` is on the stream's device and doesn't overlap `out`.
  void separate_input(ConstView out, int position, ConstView view, const Stream& stream) const;

  void device(int position, ConstView view, const Stream& stream) const;
  void shape(int position, ConstView view, Index rows, Index columns) const;
  void scalar(int position, ConstView view, Scalar expected) const;
  void no_overlap(ConstView out, int position, ConstView view) const;
  /// Checks that `view` is one row or one column of `length` elements, and returns it as a row.
  template <class Void>
  BasicView<Void> as_row(int position, BasicView<Void> view, Index length) const {
    if (view.columns == 1 && view.rows == length) return view.transposed();
    shape(position, view, 1, length);
    return view;
  }

  /// Throws an `InputError` whose message is, for example, "add: b " and then the complaint.
  [[noreturn]] void reject(int position, std::string_view complaint) const;
  [[noreturn]] void reject_scalar(int position, Scalar scalar) const;

 private:
  std::string_view name(int position) const;

  std::string_view signature_;
};

}  // namespace matchstick::detail
