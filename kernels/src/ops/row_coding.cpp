#include "kernels/src/ops/row_coding_calls.hpp"

namespace matchstick::detail {

void encode_rows(Stream& stream, View inputs, ConstView raw, const Encoding* encodings,
                 std::span<const double> gap_marks) {
  launch(stream, EncodeCall{inputs, raw, encodings, gap_marks});
}

void decode_rows(Stream& stream, View out, ConstView outputs, ConstView inputs,
                 const Decoding* decodings) {
  launch(stream, DecodeCall{out, outputs, inputs, decodings});
}

}  // namespace matchstick::detail
