// Copies and sums of whole rows.

namespace matchstick::detail::HWY_NAMESPACE {

void gather(Strided<float> to, Strided<const float> from, const std::int32_t* order, Index rows,
            Index columns) {
  const hn::ScalableTag<float> d;
  constexpr Index width = lanes<float>;
  // About 32 cache lines are on their way at a time.
  const Index rows_ahead = divide_up(32, divide_up(columns, widest_vector));
  const auto source = [&](Index row) { return from.at(order != nullptr ? order[row] : row, 0); };
  for (Index row = 0; row < rows; ++row) {
    const float* const values = source(row);
    const float* const later = source(std::min(row + rows_ahead, rows - 1));
    float* const copy = to.at(row, 0);
    prefetch_to_read(later + columns - 1);
    if (columns < width) {
      for (Index i = 0; i < width && i < columns; ++i) std::memcpy(copy + i, values + i, 4);
      continue;
    }
    for (Index next = 0; next < columns; next += width) {
      const Index i = std::min(next, columns - width);  // The last vector may overlap.
      prefetch_to_read(later + i);
      hn::StoreU(hn::LoadU(d, values + i), d, copy + i);
    }
  }
}

template <int Vectors>
HWY_INLINE void sum_columns(float* to, Strided<const float> from, Index rows, bool adds) {
  const hn::ScalableTag<float> d;
  hn::Vec<decltype(d)> sums[Vectors];
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v)
    sums[v] = adds ? hn::LoadU(d, to + v * lanes<float>) : hn::Zero(d);
  for (Index row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::Add(sums[v], hn::LoadU(d, from.at(row, 0) + v * lanes<float>));
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], d, to + v * lanes<float>);
}

void sum_rows(float* to, Strided<const float> from, Index rows, Index columns, bool adds) {
  constexpr Index width = lanes<float>;
  Index i = 0;
  for (; i + 3 * width < columns; i += 4 * width)
    sum_columns<4>(to + i, from.from(0, i), rows, adds);
  for (; i < columns; i += width) sum_columns<1>(to + i, from.from(0, i), rows, adds);
}

}  // namespace matchstick::detail::HWY_NAMESPACE
