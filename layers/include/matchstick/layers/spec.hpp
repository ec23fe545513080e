#pragma once

#include <limits>
#include <map>
#include <matchstick/kernels/scalar.hpp>
#include <string>
#include <variant>
#include <vector>

namespace matchstick {

using OptionValue = std::variant<bool, Index, double, std::string, std::vector<double>>;

/// A layer or a loss as a config names it, such as `{"dense", {{"units", 64}}}`.
struct Spec {
  std::string type;
  std::map<std::string, OptionValue, std::less<>> options = {};
  std::vector<Spec> layers = {};  ///< The layers inside a layer such as `residual`.

  bool has(std::string_view name) const { return options.contains(name); }
  /// Each of these five throws if the option is absent or of another type.
  bool flag(std::string_view name) const;
  Index integer(std::string_view name) const;
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const std::vector<double>& numbers(std::string_view name) const;

  bool operator==(const Spec&) const = default;
};

/// Declares an option, so that configs are checked against it.
struct Option {
  std::string name;
  OptionValue fallback;  ///< The default value, which also gives the option's type.
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool excludes_minimum = false;
  bool excludes_maximum = false;
  std::vector<std::string> choices = {};  ///< The texts that are allowed. If it is empty, any is.
  bool optional = false;                  ///< Whether the option stays absent unless it is given.
  std::string description = {};           ///< A sentence for the config's schema.
};

}  // namespace matchstick
