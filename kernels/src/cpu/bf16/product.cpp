// Products in bf16. Highway doesn't have their instructions, so these files use the intrinsics.
// Each product rounds its operands anew, and all that it keeps is float32.

#include "kernels/internal/vector_kernels.hpp"

#if defined(__x86_64__) && defined(__linux__)

#include "kernels/src/cpu/bf16/amx.hpp"
#include "kernels/src/cpu/bf16/dot_products.hpp"

namespace matchstick::detail::bf16 {
namespace {

/// Adds the terms of one region of `b` to c.
template <class Multiplier>
MATCHSTICK_BF16 void multiply_region(const BlockProduct<float>& product, const Region& region) {
  const auto [k, column, depth, columns] = region;
  constexpr Index square = 2 * tile_side;
  TileRun a[2];
  TileRun b[rounded_columns / tile_side];
  round_lines(b, product.b.from(k, column).transposed(), columns, depth, /*is_a=*/false);
  alignas(64) float bias[rounded_columns];
  const Strided<float> biases{product.bias != nullptr ? bias : nullptr, 0};
  for (Index i = 0; i < columns && product.bias != nullptr; i += tile_side) {
    _mm512_store_ps(bias + i, load_first(product.bias + column + i, columns - i));
  }

  for (Index row = 0; row < product.rows; row += square) {
    const Index rows = std::min(square, product.rows - row);
    if (row == 0 || rows < square) Multiplier::start_strips(rows);
    round_lines(a, product.a.from(row, k), rows, depth, /*is_a=*/true);
    const Strided<float> c = product.c.from(row, column);
    const Strided<float> start = k > 0 || product.adds_to_c ? c : biases;
    for (Index i = 0; i < columns; i += square) {
      Multiplier::multiply({c.from(0, i), start.from(0, i), a, b + i / tile_side, rows, depth,
                            columns - i > tile_side});
    }
    if (k + depth == product.depth) product.finish({row, column, rows, columns});
  }
}

template <class Multiplier>
MATCHSTICK_BF16 void multiply(const BlockProduct<float>& product) {
  for (Index column = 0; column < product.columns; column += rounded_columns) {
    for (Index k = 0; k < product.depth; k += rounded_depth) {
      multiply_region<Multiplier>(product, {k, column, std::min(rounded_depth, product.depth - k),
                                            std::min(rounded_columns, product.columns - column)});
    }
  }
  Multiplier::finish_product();
}

template <class Multiplier>
VectorKernels kernels_with() {
  VectorKernels kernels = vector_kernels();
  kernels.panel_width = rounded_columns;
  kernels.relative_peak = Multiplier::relative_peak;
  kernels.multiply = multiply<Multiplier>;
  return kernels;
}

std::optional<VectorKernels> fastest_kernels() {
  if (!__builtin_cpu_supports("avx512bf16")) return std::nullopt;
  if (Amx::is_available()) return kernels_with<Amx>();
  if (DotProducts::is_available()) return kernels_with<DotProducts>();
  return std::nullopt;
}

}  // namespace
}  // namespace matchstick::detail::bf16

const matchstick::detail::VectorKernels* matchstick::detail::bf16_kernels() {
  if (vector_kernels().name != "avx512") return nullptr;
  static const std::optional<VectorKernels> kernels = bf16::fastest_kernels();
  return kernels ? &*kernels : nullptr;
}

#else

const matchstick::detail::VectorKernels* matchstick::detail::bf16_kernels() { return nullptr; }

#endif
