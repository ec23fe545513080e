#pragma once

#include "kernels/internal/rollback.hpp"
#include "kernels/src/ops/reduction_calls.hpp"

namespace matchstick::detail {

/// Copies each array to its backup or, if the verdict says so, back again.
template <bool Restores>
struct BackupCall {
  Rollback state;
  Index rows;

  template <class T>
  MATCHSTICK_HD static void copy(const BackedUp<T>& array, Index i) {
    if (i >= array.count) return;
    (Restores ? array.values : array.backup)[i] = (Restores ? array.backup : array.values)[i];
  }

  MATCHSTICK_HD bool load(Index /*row*/, Index /*i*/) const {
    return !Restores || *state.verdict != 0;
  }
  MATCHSTICK_HD void store(Index /*row*/, Index i, bool copies) const {
    if (!copies) return;
    copy(state.parameters, i);
    copy(state.first_moments, i);
    copy(state.second_moments, i);
    copy(state.losses, i);
    if (Restores && i == 0) {
      state.undone[0] += 1;
      state.undone[1] += static_cast<double>(rows);
      *state.peaks = {};
    }
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<1>(stream, 1, std::max(state.parameters.count, state.losses.count), *this);
  }
};

/// Adds up 0 times each value, which is NaN if any of them is not finite.
struct VerdictReduction : Summing<float> {
  Rollback state;

  template <class T>
  MATCHSTICK_HD static float at(const BackedUp<T>& array, Index i) {
    return i < array.count ? static_cast<float>(array.values[i]) : 0;
  }

  MATCHSTICK_HD float load(Index /*row*/, Index i) const {
    const float parameter = at(state.parameters, i);
    const float moment = at(state.first_moments, i);
    return 0 * (parameter * parameter + moment * moment + at(state.second_moments, i) +
                at(state.losses, i));
  }
  MATCHSTICK_HD void store(Index /*row*/, float total) const { *state.verdict = total; }

  template <class Loops>
  void run(Stream& stream) const {
    const Index count = std::max(state.parameters.count, state.losses.count);
    Loops::reduce(stream, ConstView(nullptr, Scalar::float32, 1, count), *this);
  }
};

}  // namespace matchstick::detail
