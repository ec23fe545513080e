#pragma once

// How the folds of an ensemble add up, and how the candidates of a sweep compare.

#include "core/src/experiment/run.hpp"

namespace matchstick::detail {

/// Means that are weighted by the rows, and their spread. The RMSE is that of all the rows
/// together.
Scores pooled(std::span<const Scores> folds);

/// A candidate with the scores of its members' best epochs so far.
CandidateSummary standing_of(const Run& run, const MemberStates& states, Index candidate);

/// By accuracy or RMSE, since a loss depends on the settings that are being compared. It only
/// breaks ties.
bool is_ahead(const CandidateSummary& a, const CandidateSummary& b);

/// Best first. Empty if the run is not a sweep.
std::vector<CandidateSummary> leaderboard_of(const Run& run, const MemberStates& states);

/// A title row and a row of cells for each candidate, with numbers to so many digits.
std::vector<std::vector<std::string>> leaderboard_cells(
    std::span<const CandidateSummary> leaderboard, int digits);
std::string leaderboard_csv(std::span<const CandidateSummary> leaderboard);

}  // namespace matchstick::detail
