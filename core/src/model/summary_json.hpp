#pragma once

#include <array>
#include <matchstick/core/summary.hpp>

namespace matchstick::detail {

/// The scores that may be absent, by their names in JSON.
inline constexpr std::array named_scores{
    std::pair{"accuracy", &Scores::accuracy}, std::pair{"f1", &Scores::f1},
    std::pair{"auc", &Scores::auc},           std::pair{"rmse", &Scores::rmse},
    std::pair{"mae", &Scores::mae},           std::pair{"r2", &Scores::r2}};

/// The JSON of scores, as in `summary.json`.
std::string scores_json(const Scores& scores);

/// An epoch's line of `history.jsonl`.
std::string history_line(const EpochReport& report);

}  // namespace matchstick::detail
