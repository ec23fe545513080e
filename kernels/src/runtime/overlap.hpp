#pragma once

#include <matchstick/kernels/view.hpp>

namespace matchstick::detail {

/// Whether two views have a byte in common. It is exact: interleaved views don't overlap.
bool overlap(ConstView a, ConstView b);

/// Whether two positions of one view are the same element.
bool overlaps_itself(ConstView view);

/// Whether every position of two views is the same memory.
bool same_elements(ConstView a, ConstView b);

}  // namespace matchstick::detail
