#pragma once

// The operations that put a batch together.

#include <matchstick/kernels/random.hpp>

namespace matchstick::detail {

/// Fills a contiguous int32 vector with 0, 1, 2 and so on, in an order that the key and `round`
/// decide. The key has no `step`.
void random_permutation(Stream& stream, View out, const RandomKey& key, Index round);

/// Row i of `out` becomes row `order[i]` of `from`. Both have adjacent columns and one type, except
/// that float32 may become bfloat16. `order` is a contiguous int32 column.
void gather_rows(Stream& stream, View out, ConstView from, ConstView order);

}  // namespace matchstick::detail
