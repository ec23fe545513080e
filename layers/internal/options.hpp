#pragma once

// Checks specs against declared options. Errors start with the `path` that is passed in.

#include <matchstick/layers/spec.hpp>
#include <span>

namespace matchstick::detail {

/// The options of each type of one family, such as the losses.
using Catalog = std::map<std::string, std::vector<Option>, std::less<>>;

/// Throws: `word` is not a `what`. It suggests a near miss from `known`, or else lists them all.
[[noreturn]] void reject_unknown(std::string_view path, std::string_view word,
                                 std::string_view what, const std::vector<std::string>& known);

/// Throws unless the value has the option's type and range. A whole number may stand for a number.
OptionValue checked_value(std::string_view path, const Option& option, OptionValue value);

/// Checks the options that are given, and adds the defaults of the others.
Spec with_defaults(std::string_view path, Spec spec, std::span<const Option> options);

/// The options of a type, which must be in the catalog. `what` is "a loss" or the like.
const std::vector<Option>& options_of(std::string_view path, std::string_view type,
                                      std::string_view what, const Catalog& catalog);

}  // namespace matchstick::detail
