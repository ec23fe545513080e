// Matrix products. A panel of `b` is copied when it is needed, and then serves all the rows, so the
// weights have no second, packed copy that would have to follow each update.

#include "kernels/src/cpu/fused/tiles-inl.hpp"
// The loops come first.
#include "kernels/src/cpu/fused/operands-inl.hpp"

namespace matchstick::detail::HWY_NAMESPACE {

constexpr Index max_panel_bytes = 32 << 10;

/// Gives the depth at which a panel leaves a quarter or a third of the L1 cache to the other
/// operands. With masks, it is also no more than a mask's bits.
template <class T>
HWY_INLINE Index panel_depth(Index columns, bool masked) {
  static const Index bytes =
      sysconf(_SC_LEVEL1_DCACHE_SIZE) < 48 << 10 ? 24 << 10 : max_panel_bytes;
  const Index width = round_up(std::min(columns, panel_width<T>), lanes<T>);
  return std::min<Index>(bytes / (width * sizeof(T)), masked ? 64 : unlimited);
}

/// Gives the share of nonzero terms below which the sparse loop is the faster. A term takes that
/// loop about as long in a narrow panel as in a whole one, since each sum waits for its last term.
HWY_INLINE float sparse_limit(Index columns) {
  return 0.75F * static_cast<float>(std::min(columns, panel_width<float>)) / panel_width<float>;
}

HWY_INLINE bool is_sparse(const std::uint64_t* masks, Index rows, Index depth, Index columns) {
  constexpr Index terms_to_start_a_row = 3;
  Index terms = 0;
  for (Index row = 0; row < rows; ++row) terms += std::popcount(masks[row]) + terms_to_start_a_row;
  return static_cast<float>(terms) < sparse_limit(columns) * static_cast<float>(rows * depth);
}

/// Adds one panel's terms to c. The panel is a region of b, so its rows are the terms.
template <class T>
HWY_INLINE void multiply_panel(const BlockProduct<T>& product, const Region& panel,
                               const std::uint64_t* masks) {
  const auto [k, column, depth, columns] = panel;
  alignas(64) T room[max_panel_bytes / sizeof(T)];
  Strided<const T> b = product.b.from(k, column);
  if (!product.b_is_padded) b = copy_panel(room, b, depth, columns);

  const Strided<T> c = product.c.from(0, column);
  Strided<const T> start = c;
  alignas(64) static constexpr T zeros[panel_width<T>] = {};
  alignas(64) T bias[panel_width<T>];
  if (k == 0 && !product.adds_to_c) {
    start = {zeros, 0};
    if (product.bias != nullptr)
      start = {copy_panel<T>(bias, {product.bias + column}, 1, columns).data, 0};
  }

  const Index rows = product.rows;
  const Strided<const T> a = product.a.from(0, k);
  const Index vectors = divide_up(columns, lanes<T>);
  const bool is_last = k + depth == product.depth;
  const Index rows_to_finish = strip_height * (vectors > panel_vectors / 2 ? 1 : 4);
  for (Index row = 0, finished = 0; row < rows; row += strip_height) {
    const Index end = std::min(row + strip_height, rows);
    const Strip<T> strip{{c.at(row, 0), c.row_stride},
                         {start.at(row, 0), start.row_stride},
                         {a.at(row, 0), a.row_stride, a.column_stride},
                         b,
                         end - row,
                         depth};
    if (masks != nullptr && is_sparse(masks + row, strip.rows, depth, vectors * lanes<T>)) {
      if constexpr (std::is_same_v<T, float>) sparse_strip(strip, masks + row, vectors);
    } else {
      dense_strip(strip, vectors);
    }
    if (is_last && (end == rows || end - finished == rows_to_finish)) {
      product.finish({finished, column, end - finished, columns});
      finished = end;
    }
  }
}

template <class T>
void multiply(const BlockProduct<T>& product) {
  // This many columns of c stay in the L2 cache while all of their terms are added.
  constexpr Index columns_at_once = 512;
  std::uint64_t masks[BlockProduct<T>::max_rows];
  for (Index first = 0; first < product.columns; first += columns_at_once) {
    const Index end = std::min(first + columns_at_once, product.columns);
    for (Index k = 0, depth = 0; k < product.depth; k += depth) {
      const Index left = product.depth - k;
      depth = std::min(panel_depth<T>(end - first, /*masked=*/true), left);
      bool masked = false;
      if constexpr (std::is_same_v<T, float>) {
        const Strided<const float> a = product.a.from(0, k);
        masked = product.skips_zeros && end - first > lanes<T> &&
                 density_of(a, product.rows, depth) < sparse_limit(end - first);
        if (masked) find_nonzeros(masks, a, product.rows, depth);
      }
      if (!masked) depth = std::min(panel_depth<T>(end - first, masked), left);
      for (Index column = first; column < end; column += panel_width<T>) {
        multiply_panel(product, {k, column, depth, std::min(panel_width<T>, end - column)},
                       masked ? masks : nullptr);
      }
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Computes the transpose of c, in which the operands swap places, so that it can skip the zeros of
/// `b`. There are at least 4 rows, and at most a panel's columns.
HWY_NOINLINE void multiply_swapped(const BlockProduct<float>& product) {
  constexpr Index pitch = padded_pitch(BlockProduct<float>::max_rows);
  alignas(64) float room[panel_width<float> * pitch];
  const Strided<float> swapped{room, pitch};
  multiply<float>({.c = swapped,
                   .a = product.b.transposed(),
                   .b = product.a.transposed(),
                   .rows = product.columns,
                   .columns = product.rows,
                   .depth = product.depth,
                   .b_is_padded = true,
                   .skips_zeros = true});
  for (Index padding = product.columns; padding % lanes<float> != 0; ++padding) {
    std::fill_n(swapped.at(padding, 0), product.rows, 0.0F);
  }
  for (Index row = 0, rows = 0; row < product.rows; row += rows) {
    rows = product.rows - row < 2 * widest_vector ? product.rows - row : widest_vector;
    for (Index column = 0; column < product.columns; column += lanes<float>) {
      transpose_columns(product.c.from(row, column), swapped.transposed().from(row, column), rows);
    }
    product.finish({row, 0, rows, product.columns});
  }
}

/// Whether `b` has enough more zeros than `a` to pay for a transposition. That is so for the first
/// layer's weight gradient if the inputs are one-hot, and the activation isn't ReLU.
HWY_INLINE bool gains_by_swapping(const BlockProduct<float>& product) {
  const auto& [c, a, b, rows, columns, depth, bias, adds_to_c, b_is_padded, skips_zeros, finish] =
      product;
  if (!skips_zeros || !b_is_padded || a.row_stride != 1 || bias != nullptr || adds_to_c ||
      rows < widest_vector || columns > panel_width<float>) {
    return false;
  }
  constexpr float terms_to_transpose = 20;
  return density_of(b, depth, columns) / sparse_limit(rows) +
             terms_to_transpose / static_cast<float>(depth) <
         std::min(density_of(a, rows, depth) / sparse_limit(columns), 1.0F);
}
#endif

void multiply_floats(const BlockProduct<float>& product) {
#if HWY_TARGET != HWY_SCALAR
  if (gains_by_swapping(product)) return multiply_swapped(product);
#endif
  multiply(product);
}

void multiply_one_row(const BlockProduct<float>& product) {
  const hn::ScalableTag<float> d;
  constexpr Index width = lanes<float>;
  constexpr int units_at_once = 4;  // Several sums hide each other's latency.
  const float* const a = product.a.data;
  const Index depth = product.depth;
  const Index whole = depth / width * width;
  for (Index first = 0; first < product.columns; first += units_at_once) {
    const auto unit = [&](int i) { return std::min(first + i, product.columns - 1); };
    const float* b[units_at_once];
    hn::Vec<decltype(d)> sums[units_at_once];
#pragma GCC unroll 4
    for (int i = 0; i < units_at_once; ++i) {
      b[i] = product.b.at(0, unit(i));
      sums[i] = hn::Zero(d);
    }
    for (Index k = 0; k < whole; k += width) {
      const auto factor = hn::LoadU(d, a + k);
#pragma GCC unroll 4
      for (int i = 0; i < units_at_once; ++i) {
        sums[i] = hn::MulAdd(factor, hn::LoadU(d, b[i] + k), sums[i]);
      }
    }
    Index done = whole;
    if (whole > 0 && whole < depth) {  // The last vector overlaps the one before it.
      const auto counted = hn::FirstN(d, whole + width - depth);
      const auto factor = hn::LoadU(d, a + depth - width);
#pragma GCC unroll 4
      for (int i = 0; i < units_at_once; ++i) {
        const auto more = hn::MulAdd(factor, hn::LoadU(d, b[i] + depth - width), sums[i]);
        sums[i] = hn::IfThenElse(counted, sums[i], more);
      }
      done = depth;
    }
#pragma GCC unroll 4
    for (int i = 0; i < units_at_once; ++i) {
      float sum = hn::GetLane(hn::SumOfLanes(d, sums[i]));
      for (Index k = done; k < depth; ++k) sum += a[k] * b[i][k];
      product.c.data[unit(i)] = product.bias != nullptr ? sum + product.bias[unit(i)] : sum;
    }
  }
  product.finish({0, 0, 1, product.columns});
}

}  // namespace matchstick::detail::HWY_NAMESPACE
