#pragma once

#include <matchstick/kernels/detail/cuda_check.hpp>
#include <memory>
#include <type_traits>

namespace matchstick::detail {

template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    const RelaxedCaptureScope relaxed;
    Destroy(handle);
  }
};

/// Owns a handle of CUDA or cuBLASLt. All of their handles are pointers.
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

}  // namespace matchstick::detail
