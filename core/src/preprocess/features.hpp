#pragma once

#include <algorithm>
#include <cmath>

namespace matchstick::detail {

/// The formulas that turn a column's value into one of the network's inputs. Prediction runs them
/// on doubles, and export runs them on `Expression`s, which record the arithmetic.
namespace feature {

using std::clamp;
using std::floor;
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

/// These two divide a whole number. The half keeps rounding from putting a multiple just below
/// itself.
template <class T>
T quotient(const T& whole, double divisor) {
  return floor((whole + 0.5) / divisor);
}
template <class T>
T modulo(const T& whole, double divisor) {
  return whole - divisor * quotient(whole, divisor);
}

/// The whole hours since 1970. A full hour is not exact in days, so it is nudged by 4 ms.
template <class T>
T whole_hours(const T& days) {
  return floor(days * 24 + 1e-6);
}

/// The hour of the day, from 0 to 23.
template <class T>
T hour_of(const T& days) {
  return modulo(whole_hours(days), 24);
}

/// The day of the week, from 1 for Monday to 7. The first day of 1970 was a Thursday.
template <class T>
T weekday_of(const T& days) {
  return modulo(quotient(whole_hours(days), 24) + 3, 7) + 1;
}

/// The month, from 1 to 12. It counts in cycles of 400 years that start on 1 March, so that a leap
/// day ends its year. The calendar of <chrono> can't be traced.
template <class T>
T month_of(const T& days) {
  const T day = modulo(quotient(whole_hours(days), 24) + 719'468, 146'097);
  const T year =
      quotient(day - quotient(day, 1460) + quotient(day, 36'524) - quotient(day, 146'096), 365);
  const T day_of_year = day - (365 * year + quotient(year, 4) - quotient(year, 100));
  return modulo(quotient(5 * day_of_year + 2, 153) + 2, 12) + 1;
}

template <class T>
T one_if_equal(const T& a, const T& b) {
  return where(equal(a, b), T(1), T(0));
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
  return one_if_equal(x.value, category);
};
inline constexpr auto weekday = []<class T>(const Filled<T>& x, const T& wanted) {
  return one_if_equal(weekday_of(x.value), wanted);
};
inline constexpr auto month = []<class T>(const Filled<T>& x, const T& wanted) {
  return one_if_equal(month_of(x.value), wanted);
};
inline constexpr auto hour = []<class T>(const Filled<T>& x, const T& wanted) {
  return one_if_equal(hour_of(x.value), wanted);
};
inline constexpr auto gap_flag = []<class T>(const Filled<T>& x) { return x.was_gap; };

}  // namespace feature

}  // namespace matchstick::detail
