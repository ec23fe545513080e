#pragma once

#include <matchstick/core/summary.hpp>
#include <span>

#include "core/src/config/json.hpp"

namespace matchstick::detail {

/// These two give scores as `summary.json` has them, as a JSON value and as text.
Json json_of(const Scores& scores);
std::string scores_json(const Scores& scores);
/// Reads the scores that an epoch has, which have no confusion matrix, baseline or spread.
Scores read_scores(const JsonNode& node);

/// Returns the text of `history.jsonl`, which has a line for each epoch.
std::string history_text(std::span<const EpochReport> history);
/// Reads that text. The fields that it doesn't hold keep their defaults.
std::vector<EpochReport> parse_history(const std::string& text);

}  // namespace matchstick::detail
