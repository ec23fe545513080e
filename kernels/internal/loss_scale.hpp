#pragma once

// Loss scaling, which keeps the gradients of an fp16 step within float16's range on either engine.
//
// Its only state is the *peak*: the largest recent gradient of one row's loss at the network's
// outputs. The next step's peak is a maximum, which has the same bits in whatever order the threads
// report to it. So the rule needs no barrier and no kernel of its own.

#include <atomic>
#include <cmath>
#include <cstdint>
#include <matchstick/kernels/scalar.hpp>

namespace matchstick::detail {

inline constexpr float min_peak = 0x1p-100F;
inline constexpr float max_peak = 0x1p80F;

/// How one step scales its gradients.
class LossScale {
 public:
  /// A peak of 0 means that none is known yet.
  MATCHSTICK_HD explicit LossScale(float peak)
      : peak_(peak), bounded_(peak == 0 ? 1 : std::fmin(std::fmax(peak, min_peak), max_peak)) {}

  /// The factor on the gradient of each row's loss. It is the power of two that takes the peak to
  /// between 64 and 128, which leaves float16 a factor of 2^9 above it, and 2^30 below.
  MATCHSTICK_HD float factor() const { return power_of_two(6 - exponent()); }
  /// Turns a sum of scaled gradients over so many rows into the gradient of their mean loss.
  MATCHSTICK_HD float inverse(float rows) const { return power_of_two(exponent() - 6) / rows; }

  /// Whether a parameter with this gradient must keep its value and moments. A gradient that is not
  /// finite even at the smallest factor is a real divergence, and goes into the update to show it.
  MATCHSTICK_HD bool skips(float gradient) const {
    return !(std::abs(gradient) < INFINITY) && bounded_ < max_peak;
  }
  /// The least that the next peak is, once a parameter has been skipped.
  MATCHSTICK_HD float after_overflow() const { return 16 * bounded_; }
  /// The least that the next peak is in any case. It halves in 64 steps, so that a run of easy
  /// batches doesn't make the next hard one overflow.
  MATCHSTICK_HD float decayed() const { return peak_ == 0 ? 0 : 0.989228F * bounded_; }

 private:
  MATCHSTICK_HD int exponent() const { return (same_bits<int>(bounded_) >> 23) - 127; }
  MATCHSTICK_HD static float power_of_two(int exponent) {
    return same_bits<float>((exponent + 127) << 23);
  }

  float peak_;
  float bounded_;
};

/// One network's peaks in the device's memory, as a ring over the steps. A step reads its own slot,
/// raises the next one, and clears the one after that.
struct GradientPeaks {
  float slots[4];

  MATCHSTICK_HD float peak(std::uint32_t step) const { return slots[step % 4]; }
  MATCHSTICK_HD LossScale scale(std::uint32_t step) const { return LossScale(peak(step)); }

  /// Makes the next step's peak at least `value`, unless that is NaN. Any thread may call it.
  MATCHSTICK_HD void report(std::uint32_t step, float value) {
    if (value > max_peak) value = max_peak;
    float& next = slots[(step + 1) % 4];
#ifdef __CUDA_ARCH__
    // Floats that are not negative have the order of their bits.
    if (value > __ldcg(&next)) atomicMax(reinterpret_cast<int*>(&next), __float_as_int(value));
#else
    const std::atomic_ref shared(next);
    for (float seen = shared; value > seen && !shared.compare_exchange_weak(seen, value);) {
    }
#endif
  }

  /// Exactly one thread calls this, at any time in each step.
  MATCHSTICK_HD void carry_over(std::uint32_t step) {
    report(step, scale(step).decayed());
    slots[(step + 2) % 4] = 0;
  }

  /// Readies the ring for a step that has yet to start. The previous step's peak stays, for the
  /// kernels that still have to unscale its gradients.
  MATCHSTICK_HD void set(std::uint32_t step, float value) {
    slots[step % 4] = value;
    slots[(step + 1) % 4] = 0;
  }
};

/// What the layered engine's kernels know of one step's scaling. Its pointers are to the device.
struct StepScaling {
  GradientPeaks* peaks = nullptr;  ///< It is null if the gradients are not scaled.
  const std::uint32_t* step = nullptr;
  float rows = 1;

  MATCHSTICK_HD explicit operator bool() const { return peaks != nullptr; }
  MATCHSTICK_HD LossScale scale() const { return peaks->scale(*step); }
  MATCHSTICK_HD void report(float value) const { peaks->report(*step, value); }
};

}  // namespace matchstick::detail
