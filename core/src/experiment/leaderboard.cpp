#include "core/src/experiment/leaderboard.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/src/config/named_scores.hpp"
#include "core/src/model/metrics.hpp"
#include "core/src/table/records.hpp"

namespace matchstick::detail {
namespace {

struct PooledScore {
  std::optional<double> mean;
  std::optional<double> spread;
};

/// Pools one score over the folds that have it. With a `power` of 2, the mean is the root of the
/// mean square.
template <class Score>
PooledScore pool_score(std::span<const Scores> folds, const Score& score_of, double power = 1) {
  double rows = 0;
  double weighted = 0;
  std::vector<double> values;
  for (const Scores& fold : folds) {
    const std::optional<double> value = score_of(fold);
    if (!value) continue;
    rows += static_cast<double>(fold.rows);
    weighted += static_cast<double>(fold.rows) * std::pow(*value, power);
    values.push_back(*value);
  }
  if (values.empty()) return {};
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) mean += value / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {std::pow(weighted / rows, 1 / power),
          count > 1 ? std::optional(std::sqrt(squares / (count - 1))) : std::nullopt};
}

TargetScores pooled_target(std::span<const Scores> folds, std::size_t i) {
  const auto mean = [&](auto score, double power) {
    return pool_score(
               folds, [&](const Scores& fold) { return fold.per_target[i].*score; }, power)
        .mean;
  };
  return {folds[0].per_target[i].name, mean(&TargetScores::rmse, 2).value_or(0),
          mean(&TargetScores::mae, 1).value_or(0), mean(&TargetScores::r2, 1)};
}

/// The score that the leaderboard shows beside the loss.
const NamedScore& shown_score(const CandidateSummary& best) {
  const NamedScore* metric = find_score(best.metric);
  return metric != nullptr
             ? *metric
             : *find_score(best.validation && best.validation->rmse ? "rmse" : "accuracy");
}

}  // namespace

Scores pooled(std::span<const Scores> folds) {
  Scores all = folds[0];
  if (folds.size() == 1) return all;
  Scores spread;
  const PooledScore loss = pool_score(folds, std::mem_fn(&Scores::loss));
  all.loss = loss.mean.value_or(0);
  spread.loss = loss.spread.value_or(0);
  for (const NamedScore& named : named_scores) {
    const auto score = named.score;
    const PooledScore pool = pool_score(folds, std::mem_fn(score), score == &Scores::rmse ? 2 : 1);
    all.*score = pool.mean;
    spread.*score = pool.spread;
  }
  all.spread = std::make_shared<Scores>(std::move(spread));
  for (std::size_t i = 0; i < all.per_target.size(); ++i)
    all.per_target[i] = pooled_target(folds, i);
  std::vector<Scores> baselines;
  for (const Scores& fold : folds) {
    if (fold.baseline) baselines.emplace_back(*fold.baseline).rows = fold.rows;
  }
  if (!baselines.empty()) {
    Scores baseline = pooled(baselines);
    baseline.spread.reset();
    all.baseline = std::make_shared<Scores>(std::move(baseline));
  }
  for (const Scores& fold : folds.subspan(1)) {
    all.rows += fold.rows;
    for (std::size_t i = 0; i < all.confusion.size(); ++i) {
      std::ranges::transform(all.confusion[i], fold.confusion[i], all.confusion[i].begin(),
                             std::plus());
    }
  }
  return all;
}

CandidateSummary summarize_candidate(const Experiment& experiment, const MemberStates& states,
                                     Index candidate) {
  CandidateSummary summary = experiment.candidates[candidate];
  summary.finished = true;
  std::vector<Scores> scores;
  for (const Member& member : experiment.members_of(candidate)) {
    const MemberProgress& progress = progress_of(member, states);
    summary.finished &= progress.is_finished(member.training());
    if (summary.failure.empty()) summary.failure = progress.failure;
    if (progress.has_diverged() || !progress.best_scores) continue;
    scores.push_back(*progress.best_scores);
    summary.best_epoch = std::max(summary.best_epoch, progress.best_epoch);
  }
  if (!scores.empty()) summary.validation = pooled(scores);
  return summary;
}

bool ranks_above(const CandidateSummary& a, const CandidateSummary& b) {
  const auto order = [](const CandidateSummary& candidate) {
    const std::optional<Scores>& scores = candidate.validation;
    return std::tuple(!scores, !candidate.finished, !candidate.failure.empty(),
                      scores ? metric_cost(*scores, candidate.metric) : 0,
                      scores ? scores->loss : 0, candidate.number);
  };
  return order(a) < order(b);
}

std::vector<CandidateSummary> leaderboard_of(const Experiment& experiment,
                                             const MemberStates& states) {
  std::vector<CandidateSummary> leaderboard;
  leaderboard.reserve(experiment.candidates.size());
  for (const CandidateSummary& candidate : experiment.candidates)
    leaderboard.push_back(summarize_candidate(experiment, states, candidate.number));
  std::ranges::sort(leaderboard, ranks_above);
  return leaderboard;
}

std::vector<std::vector<std::string>> leaderboard_cells(
    std::span<const CandidateSummary> leaderboard, int digits) {
  const NamedScore& shown = shown_score(leaderboard[0]);
  std::vector<std::vector<std::string>> rows{{"rank", "candidate"}};
  for (const auto& [key, value] : leaderboard[0].values) rows[0].push_back(key);
  rows[0].insert(rows[0].end(), {std::string("validation_") + shown.name, "validation_loss",
                                 "best_epoch", "status"});
  for (const CandidateSummary& candidate : leaderboard) {
    std::vector<std::string> row{fmt::to_string(rows.size()), fmt::to_string(candidate.number)};
    for (const auto& [key, value] : candidate.values) row.push_back(value);
    if (const std::optional<Scores>& scores = candidate.validation) {
      const std::optional<double> score = (*scores).*shown.score;
      row.insert(row.end(), {score ? fmt::format("{:.{}g}", *score, digits) : "",
                             fmt::format("{:.{}g}", scores->loss, digits),
                             fmt::to_string(candidate.best_epoch)});
    }
    row.resize(rows[0].size());
    row.back() = !candidate.failure.empty() ? "diverged" : candidate.finished ? "ok" : "unfinished";
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string leaderboard_csv(std::span<const CandidateSummary> leaderboard) {
  std::string text;
  for (std::vector<std::string>& row : leaderboard_cells(leaderboard, 9)) {
    std::ranges::transform(row, row.begin(), csv_field);
    text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text;
}

}  // namespace matchstick::detail
