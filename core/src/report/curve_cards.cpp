#include <algorithm>

#include "core/src/report/cards.hpp"

namespace matchstick::detail {
namespace {

/// A quantity by epoch, reduced to at most `max_points` points. Each point has the mean and the
/// range over its epochs and members.
class Curve {
 public:
  static constexpr Index max_points = 300;

  explicit Curve(Index epochs)
      : epochs_(std::max<Index>(epochs, 1)), points_(std::min(epochs_, max_points)) {}

  void add(double epoch, double value) {
    if (!std::isfinite(value) || !(epoch >= 1 && epoch <= static_cast<double>(epochs_))) return;
    Sums& sums = points_[(static_cast<Index>(epoch) - 1) * std::ssize(points_) / epochs_];
    ++sums.count;
    sums.total = {sums.total.x + epoch, sums.total.y + value};
    sums.range.add(value);
    extent_.add(value);
  }

  const html::Extent& extent() const { return extent_; }

  void draw(html::Plot& plot, const std::string& colour) const {
    std::vector<html::Point> means;
    std::vector<html::Point> band;
    for (const Sums& sums : points_) {
      if (sums.count == 0) continue;
      means.push_back({sums.total.x / sums.count, sums.total.y / sums.count});
      band.insert(band.begin(), {means.back().x, sums.range.low});
      band.push_back({means.back().x, sums.range.high});
    }
    if (std::ranges::any_of(points_, [](const Sums& sums) { return sums.count > 1; })) {
      plot.line(band, "area " + colour);
    }
    plot.line(means, colour);
    if (means.size() <= 12) plot.dots(means, colour, 3);
  }

 private:
  struct Sums {
    double count = 0;
    html::Point total{0, 0};
    html::Extent range;
  };

  Index epochs_;
  std::vector<Sums> points_;
  html::Extent extent_;
};

struct HistoryCurves {
  HistoryCurves(const ReportInput& run, std::optional<double> Scores::* shown)
      : train(run.summary.epochs), validation(train), score(train), learning_rate(train) {
    for (const EpochReport& report : run.history) add(run.summary, report, shown);
  }

  void add(const Summary& summary, const EpochReport& report,
           std::optional<double> Scores::* shown) {
    Index best_epoch = summary.best_epoch;
    if (!summary.members.empty()) {
      if (!report.member || *report.member >= std::ssize(summary.members)) return;
      const MemberSummary& member = summary.members[*report.member];
      if (!member.failure.empty()) return;
      best_epoch = member.best_epoch;
    }
    const auto epoch = static_cast<double>(report.epoch);
    train.add(epoch, report.loss);
    if (!report.validation) return learning_rate.add(epoch, report.learning_rate);
    const html::Point loss{epoch, report.validation->loss};
    const html::Point result{epoch, (*report.validation.*shown).value_or(NAN)};
    validation.add(epoch, loss.y);
    score.add(epoch, result.y);
    if (report.epoch != best_epoch) return;
    best_losses.push_back(loss);
    best_scores.push_back(result);
  }

  Curve train;
  Curve validation;
  Curve score;
  Curve learning_rate;
  std::vector<html::Point> best_losses;  ///< These two have a point for each member.
  std::vector<html::Point> best_scores;
};

/// Draws the curve that chose the best epoch, marks that epoch, and returns their legend.
std::string draw_validation(html::Plot& plot, const Summary& summary, const Curve& curve,
                            std::span<const html::Point> best) {
  const bool alone = summary.members.empty();
  if (alone) plot.rule_at_x(static_cast<double>(summary.best_epoch), "guide");
  curve.draw(plot, "orange");
  plot.dots(best, alone ? "orange" : "faint", alone ? 4.5 : 2.5);
  return html::legend_entry("orange", "validation") +
         (alone ? html::legend_entry("guide", "best epoch: " + html::integer(summary.best_epoch))
                : R"(<span class="key">● each member's best epoch</span>)");
}

}  // namespace

std::string curve_cards(const ReportInput& run) {
  const Summary& summary = run.summary;
  const Metric metric = leading_metric(run);
  const HistoryCurves history(run, metric.score);
  const bool validated = !history.validation.extent().empty();
  const html::Axis epochs{
      "epoch", {1, static_cast<double>(summary.epochs)}, html::Axis::Kind::counts};
  const std::string band =
      !summary.members.empty() ? "The mean and range of the members that were still training."
      : summary.epochs > Curve::max_points ? "The mean and range of neighbouring epochs."
                                           : "";

  html::Axis loss{html::escaped(run.architecture.loss.type, 30), history.train.extent(),
                  html::Axis::Kind::decay};
  loss.extent.add(history.validation.extent().low);
  loss.extent.add(history.validation.extent().high);
  html::Plot losses(epochs, loss);
  history.train.draw(losses, "blue");
  std::string legend = html::legend_entry("blue", "train");
  if (!validated) {
    html::Plot rates(epochs, {"learning rate", history.learning_rate.extent()});
    history.learning_rate.draw(rates, "blue");
    return html::card("Loss", legend + losses.svg(),
                      "With no validation rows, the last epoch is kept. " + band) +
           html::card("Learning rate",
                      html::legend_entry("blue", "at each epoch's last step") + rates.svg());
  }
  legend += draw_validation(losses, summary, history.validation, history.best_losses);
  html::Plot scores(epochs,
                    {metric.title, history.score.extent(),
                     metric.is_share() ? html::Axis::Kind::shares : html::Axis::Kind::decay});
  const std::string score_legend =
      draw_validation(scores, summary, history.score, history.best_scores);
  return html::card("Loss", legend + losses.svg(), band) +
         html::card(metric.is_share()         ? "Accuracy"
                    : metric.higher_is_better ? "Score"
                                              : "Error",
                    score_legend + scores.svg(), band);
}

}  // namespace matchstick::detail
