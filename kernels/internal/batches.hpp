#pragma once

// These operations shuffle rows and gather them into batches.

#include <array>
#include <matchstick/kernels/random.hpp>

namespace matchstick::detail {

/// The words that determine one permutation.
using PermutationKey = std::array<std::uint32_t, 8>;

/// Derives the key of permutation number `round`. `key.step` must be null.
PermutationKey permutation_key(const RandomKey& key, Index round);

/// Fills each row of `out` with that row of `values`, or with 0, 1, 2 and so on if there are none,
/// in the order of that row of `keys`. All are int32, contiguous and on the stream's device.
void permute_rows(Stream& stream, View out, ConstView keys, ConstView values = {});

/// Fills `out` with a permutation of 0, 1, 2 and so on, and waits for the stream.
void random_permutation(Stream& stream, View out, const RandomKey& key, Index round);

/// Row i of `out` becomes row `order[i]` of `from`. Both are row-major and of one type, except
/// that float32 may become a 16-bit type. `order` is a contiguous int32 column.
void gather_rows(Stream& stream, View out, ConstView from, ConstView order);

}  // namespace matchstick::detail
