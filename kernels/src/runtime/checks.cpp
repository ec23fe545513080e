#include "kernels/internal/checks.hpp"

#include "kernels/internal/errors.hpp"
#include "kernels/src/runtime/overlap.hpp"

namespace matchstick::detail {

void Checks::alike(const Stream& stream, ConstView out,
                   std::initializer_list<ConstView> inputs) const {
  output(out, stream);
  if (out.scalar == Scalar::int32) reject_scalar(0, out.scalar);
  int position = 1;
  for (const ConstView& view : inputs) {
    shape(position, view, out.rows, out.columns);
    scalar(position, view, out.scalar);
    input(out, position++, view, stream);
  }
}

void Checks::output(ConstView out, const Stream& stream) const {
  device(0, out, stream);
  if (overlaps_itself(out)) reject(0, "repeats elements, so it can't be written");
}

void Checks::input(ConstView out, int position, ConstView view, const Stream& stream) const {
  device(position, view, stream);
  if (!same_elements(out, view)) no_overlap(out, position, view);
}

void Checks::separate_input(ConstView out, int position, ConstView view,
                            const Stream& stream) const {
  device(position, view, stream);
  no_overlap(out, position, view);
}

void Checks::device(int position, ConstView view, const Stream& stream) const {
  if (view.device != stream.device()) {
    reject(position, fmt::format("is on {}, but the stream is on {}", view.device.name(),
                                 stream.device().name()));
  }
  if (view.data == nullptr && !view.empty()) reject(position, "is a null pointer");
}

void Checks::shape(int position, ConstView view, Index rows, Index columns) const {
  if (view.rows != rows || view.columns != columns) {
    reject(position,
           fmt::format("is {}x{}, but must be {}x{}{}{}", view.rows, view.columns, rows, columns,
                       position > 0 ? " to go with " : "", position > 0 ? name(0) : ""));
  }
}

void Checks::scalar(int position, ConstView view, Scalar expected) const {
  if (view.scalar != expected) {
    reject(position, fmt::format("holds {}, but must hold {} to go with the other operands",
                                 name_of(view.scalar), name_of(expected)));
  }
}

void Checks::no_overlap(ConstView out, int position, ConstView view) const {
  if (overlap(out, view)) reject(position, fmt::format("overlaps {}", name(0)));
}

void Checks::reject(int position, std::string_view complaint) const {
  detail::reject("{}: {} {}", signature_.substr(0, signature_.find('(')), name(position),
                 complaint);
}

void Checks::reject_scalar(int position, Scalar scalar) const {
  reject(position, fmt::format("holds {}, which this operation doesn't take", name_of(scalar)));
}

std::string_view Checks::name(int position) const {
  std::string_view rest = signature_.substr(signature_.find('(') + 1);
  for (int i = 0; i < position; ++i) rest.remove_prefix(rest.find(", ") + 2);
  return rest.substr(0, rest.find_first_of(",)"));
}

}  // namespace matchstick::detail
