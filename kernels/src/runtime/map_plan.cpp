#include <algorithm>
#include <cmath>
#include <limits>
#include <matchstick/kernels/detail/map_plan.hpp>
#include <span>

#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

bool is_int32(double number) {
  return number == std::trunc(number) && number >= std::numeric_limits<std::int32_t>::min() &&
         number <= std::numeric_limits<std::int32_t>::max();
}

template <class Change>
void change_all(MapPlan& plan, const Change& change) {
  change(plan.out);
  for (ConstView& view : std::span(plan.views).first(plan.inputs)) change(view);
}

template <class Test>
bool all_inputs(const MapPlan& plan, const Test& test) {
  return std::ranges::all_of(std::span(plan.views).first(plan.inputs), test);
}

/// Makes the output row-major, and flattens the operands into one row if they all allow it.
void simplify(MapPlan& plan) {
  const View out = plan.out;
  if (out.rows > 1 &&
      (out.columns == 1 || std::abs(out.row_stride) < std::abs(out.column_stride))) {
    change_all(plan, [](auto& view) { view = view.transposed(); });
  }
  const auto can_flatten = [](ConstView view) {
    return view.rows == 1 || view.row_stride == view.columns * view.column_stride;
  };
  if (can_flatten(plan.out) && all_inputs(plan, can_flatten)) {
    change_all(plan, [](auto& view) {
      view.columns *= view.rows;
      view.rows = 1;
      view.row_stride = 0;
    });
  }
}

MapPath choose_path(const MapPlan& plan) {
  const Index width = vector_width(size_of(plan.out.scalar), size_of(plan.input_scalar));
  const auto vectorizes = [&](ConstView view) {
    const bool aligned =
        reinterpret_cast<std::intptr_t>(view.data) % (width * size_of(view.scalar)) == 0;
    return view.column_stride == 1 && view.row_stride % width == 0 && aligned;
  };
  if (vectorizes(plan.out) && all_inputs(plan, [&](ConstView view) {
        return view.column_stride == 0 || vectorizes(view);
      })) {
    return MapPath::vector;
  }
  constexpr Index min_for_tiles = 8;
  const auto is_not_transposed = [](ConstView view) {
    return view.row_stride != 1 || std::abs(view.column_stride) <= 1;
  };
  const bool large = std::min(plan.out.rows, plan.out.columns) >= min_for_tiles;
  return large && !all_inputs(plan, is_not_transposed) ? MapPath::tiled : MapPath::strided;
}

}  // namespace

MapPlan plan_map(std::string_view signature, const Stream& stream, View out, Scalar input_scalar,
                 std::initializer_list<Operand> inputs) {
  const Checks checks(signature);
  checks.output(out, stream);
  MapPlan plan{out, {}, {}, 0, input_scalar, MapPath::strided};
  for (const Operand& input : inputs) {
    const int position = plan.inputs + 1;
    ConstView view = input.view;
    if (input.is_number) {
      if (input_scalar == Scalar::int32 && !is_int32(input.number)) {
        checks.reject(position, fmt::format("is {}, which is not an int32", input.number));
      }
      view = ConstView(nullptr, input_scalar, out.rows, out.columns).strided(0, 0);
    } else {
      if (view.rows == 1 && view.columns == 1) view = view.broadcast(out.rows, out.columns);
      checks.shape(position, view, out.rows, out.columns);
      checks.scalar(position, view, input_scalar);
      checks.input(out, position, view, stream);
    }
    plan.views.at(plan.inputs) = view;
    plan.numbers.at(plan.inputs++) = input.number;
  }
  simplify(plan);
  plan.path = choose_path(plan);
  return plan;
}

}  // namespace matchstick::detail
