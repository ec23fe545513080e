#pragma once

// A config's `sweep` block, and the candidates that it stands for.

#include <matchstick/core/config.hpp>
#include <matchstick/core/summary.hpp>

namespace matchstick::detail {

class JsonNode;

struct Sweep {
  /// A key with a list of values, or else with a range.
  struct Axis {
    std::string key;
    std::vector<std::string> values;  ///< as `Config::set` takes them
    double low = 0;
    double high = 0;
    bool logarithmic = false;
  };

  std::vector<Axis> axes;
  Index trials = 0;  ///< 0 for a grid
  Index seed = 0;
};

Sweep read_sweep(const JsonNode& block);

/// Each candidate's number and values. Throws if the config has no sweep.
std::vector<CandidateSummary> candidates_of(const Config& config);

Config config_of(const CandidateSummary& candidate, const Config& config);

/// Such as "optimizer.learning_rate=0.01, training.seed=2".
std::string values_text(const CandidateSummary& candidate);

}  // namespace matchstick::detail
