#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/src/table/table.hpp"

namespace matchstick::detail {

// In the two templates, T is double, or the type that export traces them with.

/// A value's progress from `low` to `high`, within 0 and 1, as an input of its own.
template <class T>
struct BasicBin {
  T low = 0;
  T high = 1;
  T mean = 0;  ///< of the progress, over the training rows

  T progress(const T& value) const {
    using std::clamp;
    return clamp((value - low) / (high - low), T(0), T(1));
  }
  T encode(const T& value) const { return 0.5 * (progress(value) - mean); }
};

using Bin = BasicBin<double>;

/// Eases a scaled value into (-3, 3).
template <class T>
T soft_clipped(const T& z) {
  using std::hypot;
  return 3 * z / hypot(T(3), z);
}

/// One column that a model takes, and the network's inputs that it turns into. These are the scaled
/// value and the bins, or else one for each category; and then the flag of a gap.
struct Input {
  std::string name;
  Index position = 0;  ///< in the training table
  Kind kind = Kind::number;
  bool flags_gaps = false;

  // Numbers and dates
  double offset = 0;
  double scale = 1;
  bool soft_clip = false;      ///< whether the scaled value is eased into (-3, 3)
  std::optional<double> fill;  ///< takes the place of a gap; without it a gap is an error
  std::vector<Bin> bins;
  double low = -INFINITY;  ///< the range in training, if it was measured
  double high = INFINITY;

  // Text
  std::vector<std::string> categories;  ///< as `category_key`s, in rising order

  Index width() const {
    return (kind == Kind::text ? std::ssize(categories) : 1 + std::ssize(bins)) +
           (flags_gaps ? 1 : 0);
  }

  /// A category's index, or -1 for one that training never saw.
  Index category_of(std::string_view key) const {
    const auto found = std::lower_bound(categories.begin(), categories.end(), key);
    return found != categories.end() && *found == key ? found - categories.begin() : -1;
  }

  /// Writes `width()` inputs, and gives their end. The value is NaN for a gap, and for text it is
  /// from `category_of`. It computes in float64, and only then narrows.
  float* encode(double value, float* out) const {
    const bool gap = std::isnan(value);
    if (kind == Kind::text) {
      std::fill_n(out, categories.size(), 0.0F);
      if (value >= 0) out[static_cast<Index>(value)] = 1;
      out += categories.size();
    } else {
      if (gap) value = fill.value_or(NAN);
      const double z = (value - offset) * scale;
      *out++ = static_cast<float>(soft_clip ? soft_clipped(z) : z);
      for (const Bin& bin : bins) *out++ = static_cast<float>(bin.encode(value));
    }
    if (flags_gaps) *out++ = gap ? 1 : 0;
    return out;
  }
};

}  // namespace matchstick::detail
