#pragma once

// A model's preprocessing as tables, for rows that never leave the device.

#include <matchstick/kernels/stream.hpp>
#include <span>

#include "kernels/internal/features.hpp"

namespace matchstick::detail {

/// How one of a network's inputs comes from a raw column.
struct Encoding {
  int column = 0;
  int formula = 0;  ///< Its place in `feature::All`.
  double parameters[3] = {};
  feature::Entries entries;  ///< They take the place of the parameters for an effect.
  double fill = 0;           ///< It takes the place of a gap.
  double weight = 1;
};

/// How one of a network's outputs becomes a value that users see.
struct Decoding {
  Index output = 0;  ///< The network's output that it reads.
  double offset = 0;
  double divisor = 1;
  double low = 0;  ///< Under a loss such as mse, a classifier's outputs need not be probabilities.
  double high = 1;
};

/// Writes a network's float32 inputs from raw rows of float32 or float64. The encodings, one for
/// each input, are on the stream's device, and so are the numbers that mark a gap.
void encode_rows(Stream& stream, View inputs, ConstView raw, const Encoding* encodings,
                 std::span<const double> gap_marks);

/// Writes float32 or float64 predictions from a network's outputs. A row with an input that is not
/// finite gives NaN, since a ReLU could otherwise make it look sound.
void decode_rows(Stream& stream, View out, ConstView outputs, ConstView inputs,
                 const Decoding* decodings);

}  // namespace matchstick::detail
