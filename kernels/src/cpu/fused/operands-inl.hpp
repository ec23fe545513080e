// Prepares the operands of the loops in tiles-inl.hpp: it copies a panel of `b`, and finds the
// zeros of `a`.

namespace matchstick::detail::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
/// Loads four values from each of several lines of memory that are `step` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_fours(D d, const float* from, Index step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    constexpr Index lines_per_half = hn::MaxLanes(D()) / 8;
    return hn::Combine(d, load_fours(half, from + lines_per_half * step, step),
                       load_fours(half, from, step));
  }
}

/// Copies one vector's width of a matrix whose columns are contiguous, and at least 4 long. The
/// loads do the part of the transposition that crosses 128-bit lanes.
HWY_INLINE void transpose_columns(Strided<float> to, Strided<const float> from, Index depth) {
  const hn::ScalableTag<float> d;
  const Index step = from.column_stride;
  for (Index next = 0; next < depth; next += 4) {
    const Index k = std::min(next, depth - 4);
    const float* const first = from.data + k;
    const auto v0 = load_fours(d, first, 4 * step);
    const auto v1 = load_fours(d, first + step, 4 * step);
    const auto v2 = load_fours(d, first + 2 * step, 4 * step);
    const auto v3 = load_fours(d, first + 3 * step, 4 * step);
    const auto even_low = hn::InterleaveLower(d, v0, v2);
    const auto even_high = hn::InterleaveUpper(d, v0, v2);
    const auto odd_low = hn::InterleaveLower(d, v1, v3);
    const auto odd_high = hn::InterleaveUpper(d, v1, v3);
    hn::StoreU(hn::InterleaveLower(d, even_low, odd_low), d, to.at(k, 0));
    hn::StoreU(hn::InterleaveUpper(d, even_low, odd_low), d, to.at(k + 1, 0));
    hn::StoreU(hn::InterleaveLower(d, even_high, odd_high), d, to.at(k + 2, 0));
    hn::StoreU(hn::InterleaveUpper(d, even_high, odd_high), d, to.at(k + 3, 0));
  }
}
#endif

/// Copies a panel into contiguous rows, and fills the rest of their last vector with zeros.
template <class T>
HWY_NOINLINE Strided<const T> copy_panel(T* room, Strided<const T> b, Index depth, Index columns) {
  const hn::ScalableTag<T> d;
  const Strided<T> panel{room, round_up(columns, lanes<T>)};
  Index done = 0;
  if (b.column_stride == 1) {
    done = columns / lanes<T> * lanes<T>;
    for (Index k = 0; k < depth; ++k) {
      const T* const from = b.at(k, 0);
      T* const to = panel.at(k, 0);
      for (Index i = 0; i < done; i += lanes<T>) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
    }
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    for (; b.row_stride == 1 && depth >= 4 && done + lanes<T> <= columns; done += lanes<T>) {
      transpose_columns(panel.from(0, done), b.from(0, done), depth);
    }
  }
#endif
  if (columns < panel.row_stride) {
    for (Index k = 0; k < depth; ++k) {
      hn::StoreU(hn::Zero(d), d, panel.at(k, panel.row_stride - lanes<T>));
    }
  }
  for (; done < columns; ++done) {
    for (Index k = 0; k < depth; ++k) *panel.at(k, done) = *b.at(k, done);
  }
  return panel;
}

/// Estimates the share of a matrix's values that aren't 0, from a few of its lines in memory.
HWY_NOINLINE float density_of(Strided<const float> matrix, Index rows, Index columns) {
  if (matrix.column_stride != 1) {
    matrix = matrix.transposed();
    std::swap(rows, columns);
  }
  const hn::ScalableTag<float> d;
  constexpr Index samples = 4;
  Index nonzeros = 0;
  for (Index i = 0; i < samples; ++i) {
    const float* const values = matrix.at(i * rows / samples, 0);
    for (Index k = 0; k < columns; k += lanes<float>) {
      const auto zeros = hn::Eq(hn::LoadU(d, values + k), hn::Zero(d));
      nonzeros += hn::CountTrue(d, hn::AndNot(zeros, hn::FirstN(d, columns - k)));
    }
  }
  return static_cast<float>(nonzeros) / static_cast<float>(samples * columns);
}

/// Gives each row of `a` a mask, whose bit k is set unless column k is 0. The depth is at most 64,
/// and there is room for a multiple of `widest_vector` masks.
HWY_NOINLINE void find_nonzeros(std::uint64_t* masks, Strided<const float> a, Index rows,
                                Index depth) {
  const hn::ScalableTag<float> d;
  constexpr Index width = lanes<float>;
  if (a.column_stride == 1) {
    for (Index row = 0; row < rows; ++row) {
      const float* const values = a.at(row, 0);
      std::uint64_t zeros = 0;
      for (Index k = 0; k < depth; k += width) {
        std::array<std::uint8_t, 8> bits{};
        hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, values + k), hn::Zero(d)), bits.data());
        std::conditional_t<(width > 8), std::uint16_t, std::uint8_t> word = 0;
        std::memcpy(&word, bits.data(), sizeof word);
        zeros |= std::uint64_t{word} << k;
      }
      masks[row] = ~zeros & ~std::uint64_t{0} >> (64 - depth);
    }
    return;
  }
  // Here a vector holds several rows, and each lane collects half of its row's mask at a time.
  const hn::RebindToUnsigned<decltype(d)> words;
  for (Index row = 0; row < rows; row += width) {
    std::uint32_t halves[2][width];
    for (Index half = 0; half < 2; ++half) {
      auto bits = hn::Zero(words);
      auto bit = hn::Set(words, 1);
      for (Index k = 32 * half; k < std::min(32 * half + 32, depth); ++k) {
        const auto zero = hn::Eq(hn::LoadU(d, a.at(row, k)), hn::Zero(d));
        bits = hn::Or(bits, hn::IfThenZeroElse(hn::RebindMask(words, zero), bit));
        bit = hn::Add(bit, bit);
      }
      hn::StoreU(bits, words, halves[half]);
    }
    for (Index i = 0; i < width; ++i) {
      masks[row + i] = halves[0][i] | std::uint64_t{halves[1][i]} << 32;
    }
  }
}

}  // namespace matchstick::detail::HWY_NAMESPACE
