#pragma once

#include <matchstick/core/summary.hpp>

namespace matchstick::detail {

/// The JSON of scores, as in `summary.json`.
std::string scores_json(const Scores& scores);

/// An epoch's line of `history.jsonl`.
std::string history_line(const EpochReport& report);

}  // namespace matchstick::detail
