#pragma once

#include <vector>

#include "core/internal/frame.hpp"

struct ArrowArrayStream;

namespace matchstick::python {

/// Reads all of a stream of the Arrow C stream interface, which the caller still owns. A stream of
/// records gives a column for each field, and any other stream gives one column.
std::vector<detail::FrameColumn> read_arrow(ArrowArrayStream& stream);

}  // namespace matchstick::python
