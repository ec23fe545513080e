#pragma once

// Checks specs against declared options. Errors start with the `path` that is passed in.

#include <matchstick/kernels/detail/formula_traits.hpp>
#include <matchstick/layers/spec.hpp>
#include <span>

namespace matchstick::detail {

/// What a config may say about one type of layer, loss, optimizer or schedule.
struct CatalogEntry {
  std::vector<Option> options;
  std::string description = {};
  bool holds_layers = false;  ///< Whether its specs have a list of layers inside them.
};

/// The types of one family, such as the losses, by name.
using Catalog = std::map<std::string, CatalogEntry, std::less<>>;

/// The config options for a formula's settings.
std::vector<Option> options_for(std::span<const Setting> settings);

/// Throws an error saying that `word` is not `what`, such as "a layer". The message suggests a near
/// miss from `known`, or else lists them all.
[[noreturn]] void reject_unknown(std::string_view path, std::string_view word,
                                 std::string_view what, const std::vector<std::string>& known);

/// Throws unless the value has the option's type and range. A whole number may stand for a number.
OptionValue checked_value(std::string_view path, const Option& option, OptionValue value);

/// Checks the options that are given, and adds the defaults of the others.
Spec with_defaults(std::string_view path, Spec spec, std::span<const Option> options);

/// Gives the options of a type, or throws as `reject_unknown` does if the catalog lacks it.
const std::vector<Option>& options_of(std::string_view path, std::string_view type,
                                      std::string_view what, const Catalog& catalog);

}  // namespace matchstick::detail
