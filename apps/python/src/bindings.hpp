#pragma once

// The extension module `matchstick._native`. `_native.pyi` describes each of its names.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <matchstick/kernels/stream.hpp>

#include "core/internal/frame.hpp"

namespace matchstick::python {

namespace nb = nanobind;

using SharedFrame = std::shared_ptr<const detail::Frame>;
using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;
/// An array of any library, type and strides, on the CPU or a GPU. It is never converted.
using Array = nb::ndarray<nb::ro>;

/// Views a matrix, or a vector as one column.
ConstView view_of(const Array& array);

/// Python gives a `cudaStream_t` as a number.
inline CUstream_st* stream_of(std::uintptr_t handle) {
  return reinterpret_cast<CUstream_st*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

void bind_frame(nb::module_& module);
void bind_model(nb::module_& module);
void bind_trainer(nb::module_& module);

}  // namespace matchstick::python
