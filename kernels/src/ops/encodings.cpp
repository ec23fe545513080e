#include "kernels/src/ops/fourier_calls.hpp"
#include "kernels/src/ops/grid_calls.hpp"

namespace matchstick::detail {

void fourier_features(Stream& stream, View out, ConstView coordinates) {
  launch(stream, FourierCall{out, coordinates});
}

void fourier_backward(Stream& stream, View out, ConstView coordinates, ConstView gradient) {
  launch(stream, FourierBackwardCall{out, coordinates, gradient});
}

void grid_features(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                   ConstView table) {
  launch(stream, GridCall{grid, out, coordinates, table});
}

void grid_backward(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                   ConstView table, ConstView gradient) {
  launch(stream, GridBackwardCall{grid, out, coordinates, table, gradient});
}

void grid_table_gradient(Stream& stream, const GridLayout& grid, View out, ConstView coordinates,
                         ConstView gradient, const GridScratch& scratch) {
  launch(stream, GridTableGradientCall{grid, out, coordinates, gradient, scratch});
}

}  // namespace matchstick::detail
