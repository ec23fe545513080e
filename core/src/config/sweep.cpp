#include "core/src/config/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/config/keys.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/philox.hpp"

namespace matchstick::detail {
namespace {

Sweep::Axis read_axis(const std::string& key, const JsonNode& node) {
  if (const ConfigKey* swept = enclosing_key(key);
      swept != nullptr && swept->sweep == InSweep::refused) {
    reject("{}: can't be swept", node.path());
  }
  Sweep::Axis axis{key};
  if (node.json().is_array()) {
    for (const Json& value : node.json()) {
      // Text needs its quotes only if it would otherwise be read as JSON.
      const bool is_plain = value.is_string() && !looks_like_json(value.get<std::string>());
      axis.values.push_back(is_plain ? value.get<std::string>() : value.dump());
    }
    if (axis.values.empty()) reject("{}: is an empty list", node.path());
    return axis;
  }
  if (!node.json().is_object() || node.json().size() != 1) {
    node.reject_type(
        R"(a list of values, {"uniform": [low, high]} or {"log_uniform": [low, high]})");
  }
  node.allow_keys({"uniform", "log_uniform"});
  axis.logarithmic = node.json().contains("log_uniform");
  const JsonNode range = node.at(axis.logarithmic ? "log_uniform" : "uniform");
  const std::vector<JsonNode> ends = range.items();
  if (ends.size() != 2) reject("{}: must be two numbers, the lowest and the highest", range.path());
  const Option low{
      .fallback = 0.0, .minimum = axis.logarithmic ? 0 : -INFINITY, .excludes_minimum = true};
  axis.low = std::get<double>(ends[0].as(low));
  axis.high = std::get<double>(
      ends[1].as({.fallback = 0.0, .minimum = axis.low, .excludes_minimum = true}));
  return axis;
}

/// Whether the range is for a key such as a layer's units, which takes whole numbers only. The
/// parser is asked, with a value from `lists` for each listed key, since those can set the type.
bool takes_whole_numbers(const Config& config, const CandidateSummary& lists,
                         const Sweep::Axis& axis) {
  if (axis.low != std::floor(axis.low) || axis.high != std::floor(axis.high)) return false;
  const auto takes = [&](double value) {
    CandidateSummary example = lists;
    example.values.emplace_back(axis.key, fmt::to_string(value));
    try {
      config_of(example, config);
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  return !takes(axis.low + 0.5) && takes(axis.high);
}

/// Returns the value at `share` of the way along an axis.
std::string value_at(const Sweep::Axis& axis, double share, bool whole) {
  if (!axis.values.empty()) {
    return axis.values[static_cast<std::size_t>(share * static_cast<double>(axis.values.size()))];
  }
  const double high = axis.high + (whole ? 1 : 0);
  const double value = axis.logarithmic ? axis.low * std::pow(high / axis.low, share)
                                        : std::lerp(axis.low, high, share);
  return whole ? fmt::format("{:.0f}", std::floor(value)) : fmt::format("{:.6g}", value);
}

std::vector<CandidateSummary> trials_of(const Sweep& sweep, const Config& config) {
  CandidateSummary lists;
  for (const Sweep::Axis& axis : sweep.axes) {
    if (!axis.values.empty()) lists.values.emplace_back(axis.key, axis.values[0]);
  }
  std::vector<CandidateSummary> trials(sweep.trials);
  for (std::uint32_t i = 0; i < sweep.axes.size(); ++i) {
    const Sweep::Axis& axis = sweep.axes[i];
    const bool whole = axis.values.empty() && takes_whole_numbers(config, lists, axis);
    for (Index trial = 0; trial < sweep.trials; ++trial) {
      const RandomWords random = philox({static_cast<std::uint64_t>(sweep.seed), i}, trial);
      trials[trial].values.emplace_back(axis.key, value_at(axis, random.words[0] * 0x1p-32, whole));
    }
  }
  return trials;
}

/// Returns every combination of the lists. The last key changes fastest.
std::vector<CandidateSummary> grid_of(const Sweep& sweep) {
  std::vector<CandidateSummary> grid(1);
  for (const Sweep::Axis& axis : sweep.axes) {
    if (std::ssize(grid) * std::ssize(axis.values) > max_candidates) {
      reject("sweep: the grid has more than {} candidates; set sweep.trials to try some of them",
             max_candidates);
    }
    std::vector<CandidateSummary> longer;
    for (const CandidateSummary& start : grid) {
      for (const std::string& value : axis.values)
        longer.emplace_back(start).values.emplace_back(axis.key, value);
    }
    grid = std::move(longer);
  }
  return grid;
}

}  // namespace

std::vector<Sweep::Axis> read_axes(const JsonNode& block) {
  if (!block.json().is_object()) block.reject_type("an object");
  const std::vector<std::string> own_keys = key_names("sweep");
  std::vector<Sweep::Axis> axes;
  for (const auto& entry : block.json().items()) {
    const std::optional<JsonNode> node = block.find(entry.key());
    if (node && std::ranges::count(own_keys, entry.key()) == 0)
      axes.push_back(read_axis(entry.key(), *node));
  }
  return axes;
}

std::vector<CandidateSummary> candidates_of(const Config& config) {
  const Sweep sweep = read_settings(config).sweep.value_or(Sweep());
  if (sweep.axes.empty()) {
    reject(
        R"(sweep: has no key to try; add one, as in "sweep": {{"optimizer.learning_rate": [0.001, 0.003]}})");
  }
  for (const Sweep::Axis& axis : sweep.axes) {
    if (axis.values.empty() && sweep.trials == 0) {
      reject("sweep.trials: is missing, but {} has a range; say how many random trials to make",
             axis.key);
    }
  }
  std::vector<CandidateSummary> candidates =
      sweep.trials > 0 ? trials_of(sweep, config) : grid_of(sweep);
  for (Index i = 0; i < std::ssize(candidates); ++i) candidates[i].number = i;
  return candidates;
}

Config config_of(const CandidateSummary& candidate, const Config& config) {
  auto values = candidate.values;
  std::ranges::sort(values);  // This puts a block before the keys within it.
  std::vector<std::string> changes{"sweep=null"};
  for (const auto& [key, value] : values) changes.push_back(fmt::format("{}={}", key, value));
  return changed_config(config.json(), config.folder(), changes);
}

std::string values_text(const CandidateSummary& candidate) {
  std::string text;
  for (const auto& [key, value] : candidate.values)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, value);
  return text;
}

}  // namespace matchstick::detail
