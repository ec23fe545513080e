// The innermost loops of a product. They multiply a *strip* of up to six rows of `a` by a *panel*
// of `b`, which is up to eight vectors wide and lies in the L1 cache.
//
// Each element's terms are added in order, to one sum. So skipping the zeros of `a` changes no bit,
// and the choice between the two loops is free to depend on the data.

namespace matchstick::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr Index lanes = hn::MaxLanes(hn::ScalableTag<T>());
constexpr int panel_vectors = 8;
template <class T>
constexpr Index panel_width = panel_vectors * lanes<T>;
constexpr int strip_height = 6;
/// A dense tile's sums take 24 of 32 registers, or 12 of 16.
constexpr int tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

/// Whether there are also tiles of two and four rows. They aren't worth compiling for slow cases.
template <class T>
constexpr bool has_low_tiles = std::is_same_v<T, float> && HWY_TARGET != HWY_SCALAR;

/// Describes c = start + a b.
template <class T>
struct Strip {
  Strided<T> c;
  Strided<const T> start;
  Strided<const T> a;
  Strided<const T> b;
  Index rows;
  Index depth;
};

/// Computes `count` tiles of `Rows` by `Vectors`, side by side from this column. A strip with fewer
/// rows computes its last one again.
template <int Rows, int Vectors, class T>
HWY_NOINLINE void dense_tiles(const Strip<T>& strip, Index column, Index count) {
  const hn::ScalableTag<T> d;
  const Index last = strip.rows - 1;
  const auto row = [&](int r) -> Index {
    return has_low_tiles<T> && r + 1 < Rows ? r : std::min<Index>(r, last);
  };
  const Index a_step = strip.a.column_stride;
  const Index b_step = strip.b.row_stride;
  const T* a[Rows];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) a[r] = strip.a.at(row(r), 0);

  for (; count > 0; --count, column += Vectors * lanes<T>) {
    hn::Vec<decltype(d)> sums[Rows][Vectors];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const T* const start = strip.start.at(row(r), 0) + column;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::LoadU(d, start + v * lanes<T>);
    }
    const T* const panel = strip.b.data + column;
#pragma GCC unroll 2
    for (Index left = strip.depth, k = 0, offset = 0; left != 0; --left) {
      hn::Vec<decltype(d)> b[Vectors];
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) b[v] = hn::LoadU(d, panel + offset + v * lanes<T>);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const auto factor = hn::Set(d, a[r][k]);
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, b[v], sums[r][v]);
      }
      k += a_step;
      offset += b_step;
    }
    const Strided<T> c = strip.c;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      T* const to = c.at(row(r), 0) + column;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[r][v], d, to + v * lanes<T>);
    }
  }
}

template <int Rows, int Vectors = tile_vectors, class T>
HWY_INLINE void dense_columns(const Strip<T>& strip, Index column, Index vectors) {
  const Index count = vectors / Vectors;
  if (count > 0) dense_tiles<Rows, Vectors>(strip, column, count);
  if constexpr (Vectors > 1) {
    dense_columns<Rows, Vectors / 2>(strip, column + count * Vectors * lanes<T>, vectors % Vectors);
  }
}

template <class T>
HWY_INLINE void dense_strip(const Strip<T>& strip, Index vectors) {
  if constexpr (has_low_tiles<T>) {
    if (strip.rows <= 2) return dense_columns<2>(strip, 0, vectors);
    if (strip.rows <= 4) return dense_columns<4>(strip, 0, vectors);
  }
  dense_columns<strip_height>(strip, 0, vectors);
}

/// Computes a panel of so many vectors, one row at a time, from only the terms whose bits are set
/// in the row's mask. It loads a vector for each multiplication, so it is slower than a dense tile
/// unless many terms are left out.
template <int Vectors>
HWY_NOINLINE void sparse_rows(const Strip<float>& shared, const std::uint64_t* masks) {
  const hn::ScalableTag<float> d;
  const Strip<float> strip = shared;
  for (Index row = 0; row < strip.rows; ++row) {
    hn::Vec<decltype(d)> sums[Vectors];
    const float* const start = strip.start.at(row, 0);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sums[v] = hn::LoadU(d, start + v * lanes<float>);
    const float* const a = strip.a.at(row, 0);
    for (std::uint64_t mask = masks[row]; mask != 0; mask &= mask - 1) {
      const Index k = std::countr_zero(mask);
      const auto factor = hn::Set(d, a[k * strip.a.column_stride]);
      const float* b = strip.b.at(k, 0);
      asm("" : "+r"(b));  // Otherwise each load has an index, which costs Intel's cores a micro-op.
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        sums[v] = hn::MulAdd(factor, hn::LoadU(d, b + v * lanes<float>), sums[v]);
      }
    }
    float* const c = strip.c.at(row, 0);
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[v], d, c + v * lanes<float>);
  }
}

HWY_INLINE void sparse_strip(const Strip<float>& strip, const std::uint64_t* masks, Index vectors) {
  static constexpr std::array<decltype(&sparse_rows<1>), panel_vectors> loops{
      sparse_rows<1>, sparse_rows<2>, sparse_rows<3>, sparse_rows<4>,
      sparse_rows<5>, sparse_rows<6>, sparse_rows<7>, sparse_rows<8>};
  loops[vectors - 1](strip, masks);
}

}  // namespace matchstick::detail::HWY_NAMESPACE
