#pragma once

#include <random>

#include "tests/support/support.hpp"

namespace matchstick::test {

/// Seeded choices.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  Index below(Index count) { return static_cast<Index>(random_() % count); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  /// From -4 to 4. Sums and products of a few of these are exact in float32.
  double value(Scalar scalar) {
    return scalar == Scalar::int32 ? static_cast<double>(below(9) - 4)
                                   : static_cast<double>(below(65) - 32) / 8;
  }
  /// Sizes on both sides of the vector, tile, warp and run lengths.
  Index extent() { return pick<Index>({0, 1, 1, 2, 3, 4, 7, 8, 16, 17, 33, 64, 70}); }

 private:
  std::mt19937_64 random_;
};

/// A view with a random offset and strides, amid guard values, and a plain copy of it all.
class Arena {
 public:
  /// A `tidy` view is aligned and contiguous, but its rows may have gaps between them.
  Arena(Stream& stream, Dice& dice, Scalar scalar, Index rows, Index columns, bool tidy = false) {
    const bool turned = !tidy && dice.below(3) == 0;
    Index inner = tidy ? 1 : dice.pick<Index>({1, 1, 1, 2, 3, -1});
    const Index length = (turned ? rows : columns) * std::abs(inner);
    const Index padded = (length + 7) / 8 * 8;
    Index outer =
        tidy ? dice.pick({length, padded}) : dice.pick({length, padded, length + 3, -length});
    if (turned) std::swap(inner, outer);
    const Index before =
        std::max<Index>(0, -outer * (rows - 1)) + std::max<Index>(0, -inner * (columns - 1));
    start_ = 8 + before + (tidy ? 0 : dice.below(4));
    expected.resize(start_ + std::abs(outer) * rows + std::abs(inner) * columns + 8);
    for (double& value : expected) value = dice.value(scalar);
    memory_ = upload(stream, scalar, 1, std::ssize(expected), expected);
    view =
        View(memory_.view().slice_columns(start_, 1).data, scalar, rows, columns, stream.device())
            .strided(outer, inner);
  }

  /// The plain copy of an element.
  double& operator()(Index row, Index column) {
    return expected.at(start_ + row * view.row_stride + column * view.column_stride);
  }

  /// Whether the device's memory, guards included, agrees with the plain copy.
  testing::AssertionResult agrees(Stream& stream) const {
    const bool single = view.scalar == Scalar::float32;
    return close(download(stream, memory_.view()), expected, single ? 2e-6 : 1e-13,
                 single ? 5e-7 : 1e-14);
  }

  View view;
  std::vector<double> expected;

 private:
  Buffer memory_;
  Index start_;
};

}  // namespace matchstick::test
