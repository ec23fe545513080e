// Compiles the vector kernels once for each instruction set, and chooses among them. Highway
// includes this file again for each of its targets, so the -inl.hpp files have no include guards,
// and what they need from elsewhere is included here, outside of any target.
//
// Only Highway's headers are used. Loading its library, which would detect the targets, takes 5 ms.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "kernels/internal/activation.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/philox.hpp"
#include "kernels/internal/vector_kernels.hpp"
#include "kernels/src/cpu/fused/prefetch.hpp"
#include "kernels/src/cpu/vector_math.hpp"
#include "kernels/src/formulas/dropout.hpp"
#include "kernels/src/formulas/update_rules.hpp"
#include "kernels/src/ops/loss_call.hpp"

#ifdef __x86_64__
#define HWY_BASELINE_TARGETS HWY_SCALAR  // The list of targets is then the same under any -march.
#define HWY_BROKEN_EMU128 1
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#elif defined(__aarch64__)
#define HWY_BASELINE_TARGETS HWY_NEON
#define HWY_COMPILE_ONLY_STATIC
#else
#define HWY_COMPILE_ONLY_SCALAR
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/src/cpu/fused/targets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

#include "kernels/src/cpu/fused/elements-inl.hpp"
#include "kernels/src/cpu/fused/loss-inl.hpp"
#include "kernels/src/cpu/fused/product-inl.hpp"
#include "kernels/src/cpu/fused/rows-inl.hpp"
#include "kernels/src/cpu/fused/update-inl.hpp"

namespace matchstick::detail::HWY_NAMESPACE {

constexpr VectorKernels kernels{.name = HWY_TARGET == HWY_AVX3   ? "avx512"
                                        : HWY_TARGET == HWY_AVX2 ? "avx2"
                                        : HWY_TARGET == HWY_NEON ? "neon"
                                                                 : "scalar",
                                .panel_width = panel_width<float>,
                                .multiply = multiply_floats,
                                .multiply_doubles = multiply<double>,
                                .multiply_one_row = multiply_one_row,
                                .apply_steps = apply_steps,
                                .undo_steps = undo_steps,
                                .loss = block_loss,
                                .gather = gather,
                                .sum_rows = sum_rows,
                                .update = update};

}  // namespace matchstick::detail::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace matchstick::detail {
namespace {

std::vector<const VectorKernels*> detect_kernels() {
  std::vector<const VectorKernels*> found;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw")) {
      found.push_back(&N_AVX3::kernels);
    }
    found.push_back(&N_AVX2::kernels);
  }
#endif
  found.push_back(&HWY_STATIC_DISPATCH(kernels));
  return found;
}

const VectorKernels* named_kernels() {
  const char* const name = std::getenv("MATCHSTICK_VECTORS");
  std::vector<std::string_view> names;
  for (const VectorKernels* kernels : supported_vector_kernels()) {
    if (name == nullptr || *name == '\0' || kernels->name == name) return kernels;
    names.push_back(kernels->name);
  }
  reject(R"(MATCHSTICK_VECTORS: is "{}", but this processor has only {})", name,
         fmt::join(names, ", "));
}

const VectorKernels*& kernels_in_use() {
  static const VectorKernels* kernels = named_kernels();
  return kernels;
}

}  // namespace

std::span<const VectorKernels* const> supported_vector_kernels() {
  static const std::vector<const VectorKernels*> supported = detect_kernels();
  return supported;
}

const VectorKernels& vector_kernels() { return *kernels_in_use(); }

void use_vector_kernels(const VectorKernels& kernels) { kernels_in_use() = &kernels; }

}  // namespace matchstick::detail
#endif
