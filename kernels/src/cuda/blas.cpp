#include "kernels/src/cuda/blas.hpp"

#include <bit>
#include <mutex>

#include "kernels/internal/errors.hpp"
#include "kernels/src/runtime/blas_layout.hpp"

// cuBLASLt is column-major, so it sees each row-major matrix as its transpose. We ask it for c^T =
// b^T a^T, which makes our b its A, and our a its B.

namespace matchstick::detail {
namespace {

void check(cublasStatus_t status, const char* operation) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail("cuBLASLt failed to {}: {}", operation, cublasLtGetStatusString(status));
  }
}

cudaDataType_t type_of(Scalar scalar) {
  if (scalar == Scalar::bfloat16) return CUDA_R_16BF;
  if (scalar == Scalar::float16) return CUDA_R_16F;
  return scalar == Scalar::float64 ? CUDA_R_64F : CUDA_R_32F;
}

/// Returns the largest power of two, up to 256, that divides the address.
std::uint32_t alignment_of(ConstView view) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(view.data) | 256U);
}

template <class T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, const T& value) {
  check(
      cublasLtMatmulDescSetAttribute(operation, name, static_cast<const void*>(&value), sizeof(T)),
      "describe a product");
}

template <class T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name,
         T value) {
  check(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof value),
        "describe a product");
}

cublasLtEpilogue_t epilogue_of(const Product& product) {
  if (product.bias.empty() || product.c.scalar == Scalar::float64) return CUBLASLT_EPILOGUE_DEFAULT;
  return product.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
}

/// Each GPU's handle is shared and never destroyed. Destroying one waits for the whole device,
/// which would break a graph that another thread is recording.
cublasLtHandle_t handle_for(Device device) {
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;
  const std::scoped_lock lock(mutex);
  cublasLtHandle_t& handle = handles[device.index()];
  if (handle == nullptr) check(cublasLtCreate(&handle), "start");
  return handle;
}

}  // namespace

Blas::Blas(Device device, void* workspace, Index workspace_bytes)
    : handle_(handle_for(device)), workspace_(workspace), workspace_bytes_(workspace_bytes) {}

Blas::Layout Blas::layout_of(ConstView view) {
  const Index pitch = pitch_of(view);
  if (!in_row_order(view)) view = view.transposed();
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type_of(view.scalar), view.columns, view.rows, pitch),
        "describe a matrix");
  return Layout(layout);
}

Blas::Plan Blas::make_plan(const Product& product, cublasLtEpilogue_t epilogue) const {
  Plan plan{{}, layout_of(product.a), layout_of(product.b), layout_of(product.c), {}};
  const bool doubles = product.c.scalar == Scalar::float64;
  cublasComputeType_t compute = doubles ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  if (product.tf32 && product.a.scalar == Scalar::float32) compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  cublasLtMatmulDesc_t operation = nullptr;
  check(cublasLtMatmulDescCreate(&operation, compute, doubles ? CUDA_R_64F : CUDA_R_32F),
        "describe a product");
  plan.operation.reset(operation);
  set(operation, CUBLASLT_MATMUL_DESC_TRANSA, in_row_order(product.b) ? CUBLAS_OP_N : CUBLAS_OP_T);
  set(operation, CUBLASLT_MATMUL_DESC_TRANSB, in_row_order(product.a) ? CUBLAS_OP_N : CUBLAS_OP_T);
  set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  if (epilogue != CUBLASLT_EPILOGUE_DEFAULT) {
    set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.data);
  }

  cublasLtMatmulPreference_t preference = nullptr;
  check(cublasLtMatmulPreferenceCreate(&preference), "describe a product");
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owned_preference(
      preference);
  set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_bytes_});
  // This makes the partial sums of a split-K product keep their full precision.
  set(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.b));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.a));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(product.c));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(product.c));

  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle_, operation, plan.b.get(), plan.a.get(), plan.c.get(),
                                       plan.c.get(), preference, 1, &choice, &found),
        "choose an algorithm");
  if (found == 0) {
    fail("cuBLASLt has no algorithm for {}x{} times {}x{} in {}", product.a.rows, product.a.columns,
         product.b.rows, product.b.columns, name_of(product.a.scalar));
  }
  plan.algorithm = choice.algo;
  return plan;
}

bool Blas::multiply(cudaStream_t stream, const Product& product) {
  const auto& [c, a, b] = std::tie(product.c, product.a, product.b);
  const cublasLtEpilogue_t epilogue = epilogue_of(product);
  const decltype(plans_)::key_type key{
      c.rows,          c.columns,       a.columns,       pitch_of(a),       pitch_of(b),
      pitch_of(c),     alignment_of(a), alignment_of(b), alignment_of(c),   in_row_order(a),
      in_row_order(b), epilogue,        product.tf32,    type_of(a.scalar), type_of(c.scalar)};
  auto entry = plans_.find(key);
  if (entry == plans_.end()) entry = plans_.emplace(key, make_plan(product, epilogue)).first;
  const Plan& plan = entry->second;

  const bool fused = epilogue != CUBLASLT_EPILOGUE_DEFAULT;
  if (fused) set(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.data);
  const auto run = [&](auto alpha, auto beta) {
    check(cublasLtMatmul(handle_, plan.operation.get(), &alpha, b.data, plan.b.get(), a.data,
                         plan.a.get(), &beta, c.data, plan.c.get(), c.data, plan.c.get(),
                         &plan.algorithm, workspace_, workspace_bytes_, stream),
          "multiply");
  };
  if (c.scalar == Scalar::float64) {
    run(product.alpha, product.beta);
  } else {
    run(static_cast<float>(product.alpha), static_cast<float>(product.beta));
  }
  return fused;
}

}  // namespace matchstick::detail
