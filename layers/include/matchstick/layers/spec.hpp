#pragma once

#include <limits>
#include <map>
#include <matchstick/kernels/scalar.hpp>
#include <string>
#include <variant>
#include <vector>

namespace matchstick {

using OptionValue = std::variant<bool, Index, double, std::string>;

/// A layer or a loss as a config names it, such as `{"dense", {{"units", 64}}}`.
struct Spec {
  std::string type;
  std::map<std::string, OptionValue, std::less<>> options = {};

  bool has(std::string_view name) const { return options.contains(name); }
  /// Each of these throws if the option is absent or of another type.
  bool flag(std::string_view name) const;
  Index integer(std::string_view name) const;
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;

  bool operator==(const Spec&) const = default;
};

/// Declares an option, so that configs are checked against it.
struct Option {
  std::string name;
  OptionValue fallback;  ///< the default, which also gives the type
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool excludes_minimum = false;
  bool excludes_maximum = false;
  std::vector<std::string> choices = {};  ///< for text; empty allows any
  bool optional = false;                  ///< stays absent unless it is given
};

}  // namespace matchstick
