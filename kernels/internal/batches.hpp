#pragma once

// The operations that put a batch together.

#include <array>
#include <matchstick/kernels/random.hpp>

namespace matchstick::detail {

/// What decides one order. The key has no `step`.
using PermutationKey = std::array<std::uint32_t, 8>;
PermutationKey permutation_key(const RandomKey& key, Index round);

/// Fills each row of `out` with that row of `values`, or with 0, 1, 2 and so on if there are none,
/// in the order of that row of `keys`. All are int32, contiguous and on the stream's device.
void permute_rows(Stream& stream, View out, ConstView keys, ConstView values = {});

/// The same for one vector. It waits for the stream.
void random_permutation(Stream& stream, View out, const RandomKey& key, Index round);

/// Row i of `out` becomes row `order[i]` of `from`. Both have adjacent columns and one type, except
/// that float32 may become bfloat16. `order` is a contiguous int32 column.
void gather_rows(Stream& stream, View out, ConstView from, ConstView order);

}  // namespace matchstick::detail
