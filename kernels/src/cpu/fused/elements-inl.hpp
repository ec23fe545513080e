// Activations and dropout. The loops call the scalar formulas that every engine shares, and the
// compiler vectorises them.

namespace matchstick::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `visit(row, column)` on a region and on the padding that completes its last vector. No
/// column is left to a scalar loop, whose exponential would round differently.
template <class Visit>
HWY_INLINE void each_element(const Region& region, const Visit& visit) {
  constexpr Index width = std::max<Index>(hn::MaxLanes(hn::ScalableTag<float>()), 4);
  const Index first_column = region.column;
  const Index end = first_column + round_up(region.columns, width);
  for (Index row = region.row, end_row = row + region.rows; row < end_row; ++row) {
#pragma omp simd simdlen(width)
    for (Index column = first_column; column < end; ++column) visit(row, column);
  }
}

/// A padded matrix, whose column stride the compiler knows.
template <class T>
struct Rows {
  T* data;
  Index pitch;

  explicit Rows(Strided<T> matrix) : data(matrix.data), pitch(matrix.row_stride) {}
  HWY_INLINE T& operator()(Index row, Index column) const { return data[row * pitch + column]; }
};

/// Stands for the activation of steps that have none.
struct Identity {
  static float value(float x) { return x; }
  static float derivative(float /*x*/) { return 1; }
};

template <class Activation>
HWY_FLATTEN void activate(const ElementBlock& block, const Region& region) {
  const Rows input(block.input);
  const Rows output(block.output);
  const Rows slopes(block.slopes);
  const auto setting =
      static_cast<float>(block.steps.activation ? block.steps.activation->setting : 0);
  if (slopes.data == nullptr) {
    return each_element(region, [=](Index row, Index column) {
      output(row, column) = activation_value<Activation>(input(row, column), setting);
    });
  }
  each_element(region, [=](Index row, Index column) {
    const float x = input(row, column);
    output(row, column) = activation_value<Activation>(x, setting);
    slopes(row, column) = activation_derivative<Activation>(x, setting);
  });
}

template <class... Activations>
constexpr auto activation_table(std::type_identity<std::tuple<Activations...>> /*all*/) {
  return std::array{activate<Activations>...};
}

#if HWY_TARGET == HWY_SCALAR
constexpr Index blocks_at_once = 1;

HWY_INLINE void philox_blocks(std::uint64_t* pairs, const RandomKey& key, Index first) {
  const RandomWords random = philox(key, first);
  std::memcpy(pairs, &random.words, sizeof random.words);
}
#else
constexpr Index blocks_at_once = hn::MaxLanes(hn::ScalableTag<float>());

/// Writes what `philox` gives for several blocks in a row. Each 32-bit word of the state has a
/// 64-bit lane, whose upper half is ignored, so that one instruction gives a whole product.
HWY_INLINE void philox_blocks(std::uint64_t* pairs, const RandomKey& key, Index first) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Repartition<std::uint32_t, decltype(d)> words;
  constexpr Index width = hn::MaxLanes(d);
  hn::Vec<decltype(d)> state[2][4];
  for (int i = 0; i < 2; ++i) {
    state[i][0] = hn::Add(hn::Iota(d, i * width), hn::Set(d, first));
    state[i][1] = hn::ShiftRight<32>(state[i][0]);
    state[i][2] = hn::Set(d, key.step != nullptr ? *key.step : 0);
    state[i][3] = hn::Set(d, key.sequence);
  }
  auto low_key = hn::Set(d, key.seed);
  auto high_key = hn::ShiftRight<32>(low_key);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
#pragma GCC unroll 2
    for (auto& x : state) {
      const auto p = hn::MulEven(hn::BitCast(words, x[0]), hn::Set(words, PHILOX_M4x32_0));
      const auto q = hn::MulEven(hn::BitCast(words, x[2]), hn::Set(words, PHILOX_M4x32_1));
      x[0] = hn::Xor(hn::ShiftRight<32>(q), hn::Xor(x[1], low_key));
      x[1] = q;
      x[2] = hn::Xor(hn::ShiftRight<32>(p), hn::Xor(x[3], high_key));
      x[3] = p;
    }
    low_key = hn::Add(low_key, hn::Set(d, PHILOX_W32_0));
    high_key = hn::Add(high_key, hn::Set(d, PHILOX_W32_1));
  }
  const auto low_half = hn::Set(d, 0xffffffff);
  for (int i = 0; i < 2; ++i) {
    const auto& x = state[i];
    hn::StoreInterleaved2(hn::Or(hn::And(x[0], low_half), hn::ShiftLeft<32>(x[1])),
                          hn::Or(hn::And(x[2], low_half), hn::ShiftLeft<32>(x[3])), d,
                          pairs + 2 * i * width);
  }
}
#endif

HWY_FLATTEN void drop(const ElementBlock& block, const Region& region) {
  constexpr Index per_block = DropoutMask<float>::columns_per_block;
  constexpr Index columns_at_once = blocks_at_once * per_block;
  const DropoutMask<float> mask(block.steps.dropout_rate);
  const Index blocks_per_row = divide_up(block.width, per_block);
  const Index end = region.column + region.columns;
  const Rows output(block.output);
  const Rows slopes(block.slopes);
  for (Index row = region.row; row < region.row + region.rows; ++row) {
    for (Index first = region.column; first < end; first += columns_at_once) {
      alignas(64) std::uint64_t pairs[2 * blocks_at_once];
      philox_blocks(pairs, block.steps.random,
                    (block.first_row + row) * blocks_per_row + first / per_block);
      alignas(64) float factors[columns_at_once];
#pragma omp simd
      for (Index i = 0; i < columns_at_once; ++i) {
        std::uint16_t half = 0;
        std::memcpy(&half, reinterpret_cast<const char*>(pairs) + 2 * i, sizeof half);
        const std::uint32_t bits = half;
        factors[i] = mask(&bits, 0);
      }
      const auto scale = [&](float* values) {
        each_element({0, 0, 1, std::min(columns_at_once, end - first)},
                     [&](Index /*row*/, Index i) { values[i] *= factors[i]; });
      };
      scale(&output(row, first));
      if (slopes.data != nullptr) scale(&slopes(row, first));
    }
  }
}

void apply_steps(const ElementBlock& block, const Region& region) {
  static constexpr auto activations = activation_table(std::type_identity<activation::All>());
  const ElementSteps& steps = block.steps;
  (steps.activation ? activations[steps.activation->index] : activate<Identity>)(block, region);
  if (steps.dropout_rate > 0) drop(block, region);
}

HWY_FLATTEN void undo_steps(const ElementBlock& block, Strided<float> to_change,
                            const Region& region) {
  const Rows gradient(to_change);
  if (block.steps.needs_slopes()) {
    const Rows slopes(block.slopes);
    return each_element(
        region, [=](Index row, Index column) { gradient(row, column) *= slopes(row, column); });
  }
  // After ReLU and dropout, a value is above 0 only if it passed both.
  const Rows output(block.output);
  const float scale = DropoutMask<float>(block.steps.dropout_rate).scale;
  each_element(region, [=](Index row, Index column) {
    gradient(row, column) *= scale * activation::Relu::derivative(output(row, column));
  });
}

}  // namespace matchstick::detail::HWY_NAMESPACE
