#include "layers/internal/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/internal/errors.hpp"

namespace matchstick {
namespace {

using detail::reject;

template <class T>
const T& option_as(const Spec& spec, std::string_view name, std::string_view kind) {
  const auto entry = spec.options.find(name);
  const T* value = entry == spec.options.end() ? nullptr : std::get_if<T>(&entry->second);
  if (value == nullptr) reject(R"({} has no option "{}" that is {})", spec.type, name, kind);
  return *value;
}

/// Counts the insertions, deletions and changes that turn one word into the other, in any case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string shown(const OptionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return fmt::format(R"("{}")", *text);
  return std::visit([](const auto& plain) { return fmt::format("{}", plain); }, value);
}

void check_range(std::string_view path, const Option& option, double value) {
  if (!std::isfinite(value)) reject("{}: must be finite", path);
  if (value < option.minimum || (option.excludes_minimum && value == option.minimum)) {
    reject("{}: must be {} {}, but is {}", path, option.excludes_minimum ? "above" : "at least",
           option.minimum, value);
  }
  if (value > option.maximum || (option.excludes_maximum && value == option.maximum)) {
    reject("{}: must be {} {}, but is {}", path, option.excludes_maximum ? "below" : "at most",
           option.maximum, value);
  }
}

constexpr std::array<std::string_view, 5> kinds{"true or false", "a whole number", "a number",
                                                "text", "a list of numbers"};

}  // namespace

bool Spec::flag(std::string_view name) const { return option_as<bool>(*this, name, kinds[0]); }

Index Spec::integer(std::string_view name) const { return option_as<Index>(*this, name, kinds[1]); }

double Spec::number(std::string_view name) const {
  return option_as<double>(*this, name, kinds[2]);
}

const std::string& Spec::text(std::string_view name) const {
  return option_as<std::string>(*this, name, kinds[3]);
}

const std::vector<double>& Spec::numbers(std::string_view name) const {
  return option_as<std::vector<double>>(*this, name, kinds[4]);
}

void detail::reject_unknown(std::string_view path, std::string_view word, std::string_view what,
                            const std::vector<std::string>& known) {
  const std::string complaint = fmt::format(R"({}: "{}" is not {})", path, word, what);
  if (known.empty()) reject("{}; there are none", complaint);
  const auto distance = [&](const std::string& name) {
    const bool shortened = word.size() >= 4 && name.starts_with(word);
    return std::min(edit_distance(word, name), shortened ? std::size_t{2} : SIZE_MAX);
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const std::size_t most_edits = std::max<std::size_t>(word.size() < 4 ? 1 : 2, word.size() / 4);
  if (distance(nearest) <= most_edits && distance(nearest) < word.size()) {
    reject(R"({}; did you mean "{}"?)", complaint, nearest);
  }
  constexpr std::size_t max_listed = 20;
  reject("{}; choose from {}{}", complaint,
         fmt::join(std::span(known).first(std::min(known.size(), max_listed)), ", "),
         known.size() > max_listed ? ", ..." : "");
}

OptionValue detail::checked_value(std::string_view path, const Option& option, OptionValue value) {
  if (const auto* whole = std::get_if<Index>(&value);
      whole != nullptr && std::holds_alternative<double>(option.fallback)) {
    value = static_cast<double>(*whole);
  } else if (const auto* real = std::get_if<double>(&value);
             real != nullptr && std::holds_alternative<Index>(option.fallback) &&
             *real == std::trunc(*real) && std::abs(*real) < 0x1p53) {
    value = static_cast<Index>(*real);  // JSON reads 1e3 as a real number.
  }
  if (const auto* real = std::get_if<double>(&value);
      real != nullptr && std::holds_alternative<std::vector<double>>(option.fallback)) {
    value = std::vector{*real};
  }
  if (value.index() != option.fallback.index()) {
    reject("{}: must be {}, but is {}", path, kinds.at(option.fallback.index()), shown(value));
  }
  if (const auto* whole = std::get_if<Index>(&value)) {
    check_range(path, option, static_cast<double>(*whole));
  } else if (const auto* real = std::get_if<double>(&value)) {
    check_range(path, option, *real);
  } else if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    for (const double item : *list) check_range(path, option, item);
  } else if (const auto* text = std::get_if<std::string>(&value);
             text != nullptr && !option.choices.empty() &&
             std::ranges::count(option.choices, *text) == 0) {
    reject_unknown(path, *text, "one of the choices", option.choices);
  }
  return value;
}

std::vector<Option> detail::options_for(std::span<const Setting> settings) {
  std::vector<Option> options;
  for (const Setting& setting : settings) {
    if (setting.name.empty()) continue;
    options.push_back({.name = std::string(setting.name),
                       .fallback = setting.fallback,
                       .minimum = setting.allowed.low,
                       .maximum = setting.allowed.high,
                       .excludes_minimum = setting.excludes_low,
                       .excludes_maximum = setting.excludes_high,
                       .description = std::string(setting.description)});
  }
  return options;
}

Spec detail::with_defaults(std::string_view path, Spec spec, std::span<const Option> options) {
  for (auto& [name, value] : spec.options) {
    const std::string key = fmt::format("{}.{}", path, name);
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) {
      std::vector<std::string> names;
      for (const Option& known : options) names.push_back(known.name);
      reject_unknown(key, name, "a key of " + spec.type, names);
    }
    value = checked_value(key, *option, value);
  }
  for (const Option& option : options) {
    if (!option.optional) spec.options.try_emplace(option.name, option.fallback);
  }
  return spec;
}

const std::vector<Option>& detail::options_of(std::string_view path, std::string_view type,
                                              std::string_view what, const Catalog& catalog) {
  if (const auto entry = catalog.find(type); entry != catalog.end()) return entry->second.options;
  std::vector<std::string> types;
  for (const auto& entry : catalog) types.push_back(entry.first);
  reject_unknown(path, type, what, types);
}

}  // namespace matchstick
