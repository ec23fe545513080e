#pragma once

// Pools the scores of an ensemble's folds, and ranks the candidates of a sweep.

#include "core/src/experiment/experiment.hpp"

namespace matchstick::detail {

/// Returns each score's mean over the folds, weighted by their rows, and its spread. The RMSE is
/// that of all the rows together.
Scores pooled(std::span<const Scores> folds);

/// Returns a candidate with the pooled scores of its members' best epochs so far.
CandidateSummary summarize_candidate(const Experiment& experiment, const MemberStates& states,
                                     Index candidate);

/// Compares by the candidates' metric. The loss breaks ties.
bool ranks_above(const CandidateSummary& a, const CandidateSummary& b);

/// Returns the candidates, best first. There are none unless the experiment is a sweep.
std::vector<CandidateSummary> leaderboard_of(const Experiment& experiment,
                                             const MemberStates& states);

/// Returns a row of titles and a row for each candidate. Scores have `digits` significant digits.
std::vector<std::vector<std::string>> leaderboard_cells(
    std::span<const CandidateSummary> leaderboard, int digits);
std::string leaderboard_csv(std::span<const CandidateSummary> leaderboard);

}  // namespace matchstick::detail
