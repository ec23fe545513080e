#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/src/table/cells.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// The formulas that turn a column's value into one of the network's inputs. Prediction runs them
/// on doubles, and export runs them on `Expression`s, which record the arithmetic.
namespace feature {

using std::clamp;
using std::hypot;
inline bool is_nan(double a) { return std::isnan(a); }
inline bool equal(double a, double b) { return a == b; }
inline double where(bool condition, double a, double b) { return condition ? a : b; }

/// A column's value, after a gap has been filled.
template <class T>
struct Filled {
  T value;
  decltype(is_nan(value)) was_gap;
};

template <class T>
Filled<T> fill_gap(const T& value, const T& fill) {
  const auto is_gap = is_nan(value);
  return {where(is_gap, fill, value), is_gap};
}

/// How far a value has come from `low` to `high`, between 0 and 1.
template <class T>
T progress(const T& value, const T& low, const T& high) {
  return clamp((value - low) / (high - low), T(0), T(1));
}

inline constexpr auto scaled = []<class T>(const Filled<T>& x, const T& offset, const T& scale) {
  return (x.value - offset) * scale;
};
/// The scaled value, eased into (-3, 3).
inline constexpr auto clipped = []<class T>(const Filled<T>& x, const T& offset, const T& scale) {
  const T z = scaled(x, offset, scale);
  return 3 * z / hypot(T(3), z);
};
inline constexpr auto bin = []<class T>(const Filled<T>& x, const T& low, const T& high,
                                        const T& mean) {
  return 0.5 * (progress(x.value, low, high) - mean);
};
inline constexpr auto one_hot = []<class T>(const Filled<T>& x, const T& category) {
  return where(equal(x.value, category), T(1), T(0));
};
inline constexpr auto gap_flag = []<class T>(const Filled<T>& x) { return x.was_gap; };

}  // namespace feature

struct Bin {
  double low = 0;
  double high = 1;
  double mean = 0;  ///< the mean of `feature::progress` over the training rows
};

/// One column that a model takes, and how it is encoded. A cell's value is its number, its days
/// since 1970, or its category's index. It is NaN for a gap, and -1 for an unseen category.
struct Input {
  std::string name;
  Index position = 0;  ///< the column's position in the training table
  Kind kind = Kind::number;
  bool flags_gaps = false;

  // These are for numbers and dates.
  double offset = 0;
  double scale = 1;
  bool soft_clip = false;
  std::optional<double> fill;  ///< takes the place of a gap; without it a gap is an error
  std::vector<Bin> bins;
  double low = -INFINITY;  ///< the range in training, which is measured only if there is a fill
  double high = INFINITY;
  bool has_fractions = false;  ///< whether training is known to have had a value that isn't whole

  // These are for text.
  std::vector<std::string> categories;  ///< their `category_key`s, in rising order
  /// The training file's other spellings of the categories and of gaps, each with its value.
  std::map<std::string, double, std::less<>> spellings;

  /// Calls `visit(formula, parameters...)` for each of the network's inputs, in order. This is the
  /// only description of a column's encoding, and both prediction and export follow it.
  template <class Visit>
  void for_each_feature(const Visit& visit) const {
    if (kind != Kind::text) {
      soft_clip ? visit(feature::clipped, offset, scale) : visit(feature::scaled, offset, scale);
    }
    for (const Bin& bin : bins) visit(feature::bin, bin.low, bin.high, bin.mean);
    for (int i = 0, count = static_cast<int>(categories.size()); i < count; ++i) {
      visit(feature::one_hot, static_cast<double>(i));
    }
    if (flags_gaps) visit(feature::gap_flag);
  }

  /// The number of the network's inputs that come from this column.
  Index width() const {
    Index count = 0;
    for_each_feature([&](const auto&... /*feature*/) { ++count; });
    return count;
  }

  /// Writes `width()` inputs, and returns their end. It computes in float64, and then narrows.
  float* encode(double value, float* out) const {
    const auto x = feature::fill_gap(value, fill.value_or(NAN));
    for_each_feature([&](const auto& formula, auto... parameters) {
      *out++ = static_cast<float>(formula(x, parameters...));
    });
    return out;
  }

  /// The index of the category with this key, or -1.
  Index category_of(std::string_view key) const;
  /// The value of a raw cell in a column of text. Throws unless the cell is UTF-8.
  double category_value(std::string_view cell, const CellFormat& format) const;
  /// Whether a number can be one of this column's cells.
  bool takes_numbers() const;

  /// The value of each of the rows in a table's column of categories.
  std::vector<double> category_values(const Table& table, Index column,
                                      std::span<const Index> rows) const;
  /// Adds the ways in which a training file spells the categories and gaps.
  void record_spellings(const Field& field);
};

/// Throws for a value that was encoded as NaN or infinity.
[[noreturn]] void reject_unencodable(const std::string& place, double value);

}  // namespace matchstick::detail
