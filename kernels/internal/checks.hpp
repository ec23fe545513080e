#pragma once

#include <initializer_list>
#include <matchstick/kernels/stream.hpp>
#include <string_view>

namespace matchstick::detail {

/// Checks the operands of one call. They go by their position in a signature such as
/// "add(out, a, b)", which gives the names for errors. The output is at position 0.
class Checks {
 public:
  explicit Checks(std::string_view signature) : signature_(signature) {}

  /// The whole check for an operation on floating-point views that all have one shape and type.
  void alike(const Stream& stream, ConstView out, std::initializer_list<ConstView> inputs) const;
  /// On the stream's device, and with no element twice.
  void output(ConstView out, const Stream& stream) const;
  /// On the output's device, and either the output itself or apart from it.
  void input(ConstView out, int position, ConstView view, const Stream& stream) const;
  /// On the output's device, and apart from it.
  void separate_input(ConstView out, int position, ConstView view, const Stream& stream) const;

  void device(int position, ConstView view, const Stream& stream) const;
  void shape(int position, ConstView view, Index rows, Index columns) const;
  void scalar(int position, ConstView view, Scalar expected) const;
  void apart(ConstView out, int position, ConstView view) const;
  /// Gives a vector of `length` elements, lying either way, as one row.
  template <class Void>
  BasicView<Void> as_row(int position, BasicView<Void> view, Index length) const {
    if (view.columns == 1 && view.rows == length) return view.transposed();
    shape(position, view, 1, length);
    return view;
  }

  /// Throws "add: b " followed by the complaint.
  [[noreturn]] void reject(int position, std::string_view complaint) const;
  [[noreturn]] void reject_scalar(int position, Scalar scalar) const;

 private:
  std::string_view name(int position) const;

  std::string_view signature_;
};

}  // namespace matchstick::detail
