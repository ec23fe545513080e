#pragma once

// A config's `sweep` block, and the candidates that it stands for.

#include <matchstick/core/config.hpp>
#include <matchstick/core/summary.hpp>

namespace matchstick::detail {

class JsonNode;

inline constexpr Index max_candidates = 10'000;

struct Sweep {
  /// A key with a list of values, or else with a range.
  struct Axis {
    std::string key;
    std::vector<std::string> values;  ///< They are spelt as `Config::set` takes them.
    double low = 0;
    double high = 0;
    bool logarithmic = false;
  };

  std::vector<Axis> axes;
  Index trials = 0;  ///< The number of random candidates, or 0 for a grid.
  Index seed = 0;
};

/// Reads the keys to sweep, which are all those of the block that the key table doesn't have.
std::vector<Sweep::Axis> read_axes(const JsonNode& block);

/// Returns each candidate's number and values. Throws if the config has no sweep.
std::vector<CandidateSummary> candidates_of(const Config& config);

/// Returns the config with the candidate's values in place of its sweep.
Config config_of(const CandidateSummary& candidate, const Config& config);

/// Returns text such as "optimizer.learning_rate=0.01, training.seed=2".
std::string values_text(const CandidateSummary& candidate);

}  // namespace matchstick::detail
