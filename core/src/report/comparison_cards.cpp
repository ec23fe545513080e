#include <fmt/core.h>

#include "core/src/report/cards.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

/// An ensemble's member or a sweep's candidate.
struct ComparisonEntry {
  html::Cells cells;  ///< The cells that identify it in the table.
  const std::optional<Scores>& validation;
  Index best_epoch;
  bool diverged;
};

/// Lists the first few entries under `headings`, and plots the scores of them all.
std::string comparison_card(const ReportInput& run, std::string_view title,
                            const html::Cells& headings,
                            const std::vector<ComparisonEntry>& entries, std::string note) {
  const Metric metric = leading_metric(run);
  const bool ranked = headings[0] == "rank";
  const double first = ranked ? 1 : 0;
  const Index count = std::ssize(entries);
  std::vector<html::Cells> rows{headings};
  rows[0].insert(rows[0].end(), {"best epoch", "loss", metric.title});
  html::Axis scores{std::string("validation ") + metric.title,
                    {},
                    metric.is_share() ? html::Axis::Kind::shares : html::Axis::Kind::decay};
  std::vector<html::Point> points;
  Index diverged = 0;
  for (Index i = 0; i < count; ++i) {
    const ComparisonEntry& entry = entries[i];
    const Scores* result = entry.validation && !entry.diverged ? &*entry.validation : nullptr;
    diverged += entry.diverged ? 1 : 0;
    if (result != nullptr && i % (1 + count / 500) == 0) {
      points.push_back({first + static_cast<double>(i), (result->*metric.score).value_or(NAN)});
      scores.extent.add(points.back().y);
    }
    if (i >= max_table_rows) continue;
    rows.push_back(entry.cells);
    rows.back().insert(rows.back().end(),
                       {entry.diverged ? "diverged" : html::integer(entry.best_epoch),
                        html::number(result != nullptr ? result->loss : NAN), metric.text(result)});
  }
  std::string body = html::table(rows, ranked ? "ranked" : "");
  if (points.size() > 1) {
    html::Plot plot(
        {headings[0], {first, first + static_cast<double>(count - 1)}, html::Axis::Kind::counts},
        scores);
    plot.dots(points, "orange", count > 50 ? 2 : 4);
    body += plot.svg();
  }
  if (count > max_table_rows)
    note += fmt::format(" The table has the first {} of {}.", max_table_rows, html::integer(count));
  if (diverged > 0) note += " " + html::integer(diverged) + " diverged.";
  return html::card(title, R"(<div class="pair">)" + body + "</div>", note, true);
}

}  // namespace

std::string members_card(const ReportInput& run) {
  std::vector<ComparisonEntry> entries;
  entries.reserve(run.summary.members.size());
  for (const MemberSummary& member : run.summary.members) {
    entries.push_back({{html::integer(std::ssize(entries)), std::to_string(member.seed),
                        html::integer(member.epochs)},
                       member.validation,
                       member.best_epoch,
                       !member.failure.empty()});
  }
  if (entries.empty()) return "";
  return comparison_card(run, "Members", {"member", "seed", "epochs"}, entries,
                         "Each is scored alone, on its validation rows.");
}

std::string leaderboard_card(const ReportInput& run) {
  if (run.summary.leaderboard.empty()) return "";
  html::Cells headings{"rank"};
  for (const auto& [key, value] : run.summary.leaderboard[0].values)
    headings.push_back(html::name(key));
  std::vector<ComparisonEntry> entries;
  for (const CandidateSummary& candidate : run.summary.leaderboard) {
    html::Cells cells{html::integer(std::ssize(entries) + 1)};
    for (const auto& [key, value] : candidate.values) {
      // A value that was drawn at random has more digits than anyone reads.
      const std::optional<double> number = value.size() > 8 ? number_in(value) : std::nullopt;
      cells.push_back(number ? html::number(number) : html::name(value));
    }
    entries.push_back(
        {cells, candidate.validation, candidate.best_epoch, !candidate.failure.empty()});
  }
  return comparison_card(
      run, "Leaderboard", headings, entries,
      "Scores are on the validation rows. The rest of this page is the winner's.");
}

}  // namespace matchstick::detail
