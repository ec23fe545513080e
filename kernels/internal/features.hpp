#pragma once

#include <cmath>
#include <matchstick/kernels/scalar.hpp>
#include <tuple>

/// The formulas that turn a column's value into one of the network's inputs. Prediction runs them
/// on doubles, on either device, and export runs them on `Expression`s, which record the
/// arithmetic.
namespace matchstick::detail::feature {

using std::floor;
using std::hypot;
MATCHSTICK_HD double clamp(double a, double low, double high) {
  return a < low ? low : a > high ? high : a;
}
MATCHSTICK_HD bool is_nan(double a) { return std::isnan(a); }
MATCHSTICK_HD bool equal(double a, double b) { return a == b; }
MATCHSTICK_HD double where(bool condition, double a, double b) { return condition ? a : b; }

/// A column's value, after a gap has been filled.
template <class T>
struct Filled {
  T value;
  decltype(is_nan(value)) was_gap;
};

template <class T>
MATCHSTICK_HD Filled<T> fill_gap(const T& value, const T& fill) {
  const auto is_gap = is_nan(value);
  return {where(is_gap, fill, value), is_gap};
}

/// How far a value has come from `low` to `high`, between 0 and 1.
template <class T>
MATCHSTICK_HD T progress(const T& value, const T& low, const T& high) {
  return clamp((value - low) / (high - low), T(0), T(1));
}

/// Eases a value into (-limit, limit), and hardly changes a small one.
template <class T>
MATCHSTICK_HD T ease(const T& value, const T& limit) {
  return limit * value / hypot(limit, value);
}

/// A value is looked up as float32, so that it is found whichever type a program holds it in.
MATCHSTICK_HD float key_of(double value) { return static_cast<float>(value); }

struct Entry {
  float key;
  float value;

  bool operator==(const Entry&) const = default;
};

/// Borrows entries whose keys rise.
struct Entries {
  const Entry* first = nullptr;
  Index count = 0;
};

/// Gives the value of the entry with this key, or else 0.
MATCHSTICK_HD double look_up(double value, const Entries& entries) {
  const float key = key_of(value);
  Index low = 0;
  for (Index high = entries.count; low < high;) {
    const Index middle = (low + high) / 2;
    if (entries.first[middle].key < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < entries.count && entries.first[low].key == key ? entries.first[low].value : 0;
}

/// These two divide a whole number. The half keeps rounding from putting a multiple just below
/// itself.
template <class T>
MATCHSTICK_HD T quotient(const T& whole, double divisor) {
  return floor((whole + 0.5) / divisor);
}
template <class T>
MATCHSTICK_HD T modulo(const T& whole, double divisor) {
  return whole - divisor * quotient(whole, divisor);
}

/// The whole hours since 1970. A full hour is not exact in days, so it is nudged by 4 ms.
template <class T>
MATCHSTICK_HD T whole_hours(const T& days) {
  return floor(days * 24 + 1e-6);
}

/// The hour of the day, from 0 to 23.
template <class T>
MATCHSTICK_HD T hour_of(const T& days) {
  return modulo(whole_hours(days), 24);
}

/// The day of the week, from 1 for Monday to 7. The first day of 1970 was a Thursday.
template <class T>
MATCHSTICK_HD T weekday_of(const T& days) {
  return modulo(quotient(whole_hours(days), 24) + 3, 7) + 1;
}

/// The month, from 1 to 12. It counts in cycles of 400 years that start on 1 March, so that a leap
/// day ends its year. The calendar of <chrono> can't be traced.
template <class T>
MATCHSTICK_HD T month_of(const T& days) {
  const T day = modulo(quotient(whole_hours(days), 24) + 719'468, 146'097);
  const T year =
      quotient(day - quotient(day, 1460) + quotient(day, 36'524) - quotient(day, 146'096), 365);
  const T day_of_year = day - (365 * year + quotient(year, 4) - quotient(year, 100));
  return modulo(quotient(5 * day_of_year + 2, 153) + 2, 12) + 1;
}

template <class T>
MATCHSTICK_HD T one_if_equal(const T& a, const T& b) {
  return where(equal(a, b), T(1), T(0));
}

struct Scaled {
  static constexpr bool is_continuous = true;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& offset, const T& scale) const {
    return (x.value - offset) * scale;
  }
};
/// The scaled value, eased.
struct Clipped {
  static constexpr bool is_continuous = true;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& offset, const T& scale,
                                const T& limit) const {
    return ease(Scaled()(x, offset, scale), limit);
  }
};
struct Bin {
  static constexpr bool is_continuous = true;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& low, const T& high,
                                const T& mean) const {
    return 0.5 * (progress(x.value, low, high) - mean);
  }
};
struct OneHot {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& category) const {
    return one_if_equal(x.value, category);
  }
};
struct Weekday {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& wanted) const {
    return one_if_equal(weekday_of(x.value), wanted);
  }
};
struct Month {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& wanted) const {
    return one_if_equal(month_of(x.value), wanted);
  }
};
struct Hour {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const T& wanted) const {
    return one_if_equal(hour_of(x.value), wanted);
  }
};
struct GapFlag {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x) const {
    return x.was_gap;
  }
};

/// What training found the value to say about a target. A gap says nothing.
struct Effect {
  static constexpr bool is_continuous = false;
  template <class T>
  MATCHSTICK_HD auto operator()(const Filled<T>& x, const Entries& entries) const {
    return where(x.was_gap, T(0), look_up(x.value, entries));
  }
};

/// A device finds a formula by its place here.
using All = std::tuple<Scaled, Clipped, Bin, OneHot, Weekday, Month, Hour, GapFlag, Effect>;

/// Turns a network's output into the value that users see.
template <class T>
MATCHSTICK_HD T decode(const T& output, const T& offset, const T& divisor, const T& low,
                       const T& high) {
  return offset + clamp(output, low, high) / divisor;
}

}  // namespace matchstick::detail::feature
