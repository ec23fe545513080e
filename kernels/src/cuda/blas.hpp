#pragma once

#include <cublasLt.h>

#include <array>
#include <map>

#include "kernels/internal/backend.hpp"
#include "kernels/src/cuda/handles.hpp"

namespace matchstick::detail {

/// Multiplies matrices with cuBLASLt. Each kind of product gets the library's first choice of
/// algorithm, and never one chosen by timing, so that results repeat bit for bit.
class Blas {
 public:
  /// The device must be current.
  Blas(Device device, void* workspace, Index workspace_bytes);

  /// Implements `Queue::multiply`.
  bool multiply(cudaStream_t stream, const Product& product);

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
  struct Plan {
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
    Layout a;
    Layout b;
    Layout c;
    cublasLtMatmulAlgo_t algorithm;
  };

  static Layout layout_of(ConstView view);
  Plan make_plan(const Product& product, cublasLtEpilogue_t epilogue) const;

  cublasLtHandle_t handle_;
  void* workspace_;
  std::size_t workspace_bytes_;
  std::map<std::array<Index, 15>, Plan> plans_;
};

}  // namespace matchstick::detail
