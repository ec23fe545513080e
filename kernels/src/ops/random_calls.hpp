#pragma once

#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/philox.hpp"
#include "kernels/src/formulas/dropout.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// The base of functors that handle `Width` adjacent columns at a time, from one Philox block.
template <int Width>
struct RandomFunctor {
  static constexpr int width = Width;
  RandomKey key;
  Index columns;

  MATCHSTICK_HD Index blocks_per_row() const { return divide_up(columns, Width); }
  MATCHSTICK_NATIVE RandomWords load(Index row, Index block) const {
    return philox(key, row * blocks_per_row() + block);
  }
};

template <class T>
struct UniformFunctor : RandomFunctor<4> {
  Matrix<T> out;
  double low;
  double range;

  MATCHSTICK_HD void store(Index row, Index block, const RandomWords& random) const {
    for (int i = 0; i < width; ++i) {
      if (block * width + i >= columns) break;
      // An explicit fma rounds in the same way on both devices.
      const double value = std::fma((random.words[i] >> 8) * 0x1p-24, range, low);
      out.set(row, block * width + i, static_cast<Arithmetic<T>>(value));
    }
  }
};

template <class T>
struct DropoutFunctor : RandomFunctor<DropoutMask<float>::columns_per_block> {
  Matrix<T> out;
  Matrix<const T> in;
  DropoutMask<Arithmetic<T>> mask;

  MATCHSTICK_HD void store(Index row, Index block, const RandomWords& random) const {
    for (int i = 0; i < width; ++i) {
      const Index column = block * width + i;
      if (column >= columns) break;
      out.set(row, column, in(row, column) * mask(random.words, i));
    }
  }
};

struct UniformCall {
  View out;
  RandomKey key;
  double low;
  double high;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar, [&]<class T>() {
      const UniformFunctor<T> functor{{key, out.columns}, out, low, high - low};
      Loops::template each<1>(stream, out.rows, functor.blocks_per_row(), functor);
    });
  }
};

struct DropoutCall {
  View out;
  ConstView in;
  RandomKey key;
  double rate;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar, [&]<class T>() {
      const DropoutFunctor<T> functor{
          {key, out.columns}, out, in, DropoutMask<Arithmetic<T>>(rate)};
      Loops::template each<1>(stream, out.rows, functor.blocks_per_row(), functor);
    });
  }
};

/// Computes each position of a random permutation independently. It applies a Feistel network over
/// the next power of two, and repeats that until the result is in range (cycle walking).
struct PermutationCall {
  static constexpr int rounds = 8;
  std::int32_t* out;
  const std::int32_t* values;
  const std::uint32_t* keys;
  Index rows;
  std::uint32_t count;
  int low_bits;
  int high_bits;

  MATCHSTICK_HD static std::uint32_t scramble(std::uint32_t half, std::uint32_t key, int bits) {
    std::uint32_t word = (half + key) * 0x9e3779b1U;
    word = (word ^ word >> 15) * 0x85ebca6bU;
    return word >> (32 - bits);
  }

  MATCHSTICK_HD std::uint32_t load(Index row, Index position) const {
    const std::uint32_t* round_keys = keys + row * rounds;
    auto value = static_cast<std::uint32_t>(position);
    do {
      std::uint32_t low = value & ((1U << low_bits) - 1);
      std::uint32_t high = value >> low_bits;
      for (int round = 0; round < rounds; round += 2) {
        low ^= scramble(high, round_keys[round], low_bits);
        high ^= scramble(low, round_keys[round + 1], high_bits);
      }
      value = high << low_bits | low;
    } while (value >= count);
    return values != nullptr ? values[row * count + value] : value;
  }

  MATCHSTICK_HD void store(Index row, Index position, std::uint32_t value) const {
    out[row * count + position] = static_cast<std::int32_t>(value);
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<4>(stream, rows, count, *this);
  }
};

}  // namespace matchstick::detail
