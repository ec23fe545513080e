#include "core/src/model/error_scale.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/src/model/sampling.hpp"

namespace matchstick::detail {
namespace {

constexpr Index scale_bins = 32;

/// One feature, with each row's place among some of its quantiles.
struct BinnedFeature {
  BinnedFeature(std::span<const double> all, std::span<const Index> rows) {
    std::vector<double> sorted;
    for (const Index i : choose_rows(std::ssize(rows), 16 * scale_bins))
      sorted.push_back(all[rows[i]]);
    std::ranges::sort(sorted);
    for (Index i = 1; i < scale_bins; ++i) {
      // A cut lies between two values, so that rounding doesn't move a common one across it.
      const auto above =
          std::ranges::upper_bound(sorted, sorted[(i * std::ssize(sorted) - 1) / scale_bins]);
      if (above == sorted.end()) break;
      const double cut = std::midpoint(above[-1], *above);
      if (cuts.empty() || cut > cuts.back()) cuts.push_back(cut);
    }
    bins.reserve(rows.size());
    for (const Index row : rows) {
      bins.push_back(
          static_cast<std::uint8_t>(std::ranges::lower_bound(cuts, all[row]) - cuts.begin()));
    }
  }

  std::vector<double> cuts;
  std::vector<std::uint8_t> bins;
};

/// Boosts steps on some of the rows.
class ScaleBooster {
 public:
  ScaleBooster(std::span<const BinnedFeature> features, std::vector<double> errors,
               std::vector<Index> rows)
      : features_(features), errors_(std::move(errors)), rows_(std::move(rows)) {
    counts_.resize(features.size());
    for (std::size_t i = 0; i < features.size(); ++i) {
      for (const Index row : rows_) ++counts_[i][features[i].bins[row]];
    }
  }

  std::vector<ScaleStep> fit() {
    constexpr std::size_t most_steps = 40;
    std::vector<ScaleStep> steps;
    while (steps.size() < most_steps) {
      const std::optional<Split> split = best_split(relative_errors());
      if (!split) break;
      const BinnedFeature& feature = features_[split->feature];
      steps.push_back({split->feature, feature.cuts[split->bin], split->rise});
      const double factor = std::exp(-split->rise);
      for (const Index row : rows_) errors_[row] *= feature.bins[row] > split->bin ? factor : 1;
    }
    return steps;
  }

 private:
  using Histogram = std::array<double, scale_bins>;
  struct Split {
    Index feature;
    Index bin;
    double rise;
  };

  /// Gives each error over the mean error. A cap keeps a few wild ones from deciding the steps.
  std::vector<double> relative_errors() const {
    constexpr double cap = 4;
    double mean = 0;
    for (const Index row : rows_) mean += errors_[row] / static_cast<double>(rows_.size());
    std::vector<double> relative;
    relative.reserve(rows_.size());
    for (const Index row : rows_)
      relative.push_back(mean > 0 ? std::min(errors_[row] / mean, cap) : 0);
    return relative;
  }

  /// Finds the cut whose two sides differ most, unless even that could be chance.
  std::optional<Split> best_split(const std::vector<double>& relative) const {
    constexpr double fewest_rows = 20;
    constexpr double least_deviations = 3;
    constexpr double learning_rate = 0.5;
    const auto rows = static_cast<double>(rows_.size());
    const double total = std::reduce(relative.begin(), relative.end());
    const double squares =
        std::inner_product(relative.begin(), relative.end(), relative.begin(), 0.0);
    const double least_mean = 0.05 * total / rows;  // This keeps the logarithm finite.
    double best_gain =
        least_deviations * least_deviations * (squares - total * total / rows) / rows;
    std::optional<Split> best;
    for (Index i = 0; i < std::ssize(features_); ++i) {
      Histogram sums{};
      for (std::size_t k = 0; k < rows_.size(); ++k)
        sums[features_[i].bins[rows_[k]]] += relative[k];
      double count = 0;
      double sum = 0;
      for (Index bin = 0; bin < std::ssize(features_[i].cuts); ++bin) {
        count += counts_[i][bin];
        sum += sums[bin];
        if (std::min(count, rows - count) < fewest_rows) continue;
        const double below = sum / count + least_mean;
        const double above = (total - sum) / (rows - count) + least_mean;
        const double gain = count * (rows - count) / rows * (above - below) * (above - below);
        if (gain <= std::max(best_gain, 1e-9)) continue;
        best_gain = gain;
        best = {i, bin, learning_rate * std::log(above / below)};
      }
    }
    return best;
  }

  std::span<const BinnedFeature> features_;
  std::vector<double> errors_;  ///< Each is divided by its scale so far.
  std::vector<Index> rows_;
  std::vector<Histogram> counts_;
};

/// Adds a step to a list, in which each feature and cut comes once.
void merge_step(std::vector<ScaleStep>& steps, const ScaleStep& step) {
  const auto same = std::ranges::find_if(steps, [&](const ScaleStep& other) {
    return other.feature == step.feature && other.cut == step.cut;
  });
  if (same == steps.end()) return steps.push_back(step);
  same->rise += step.rise;
}

}  // namespace

ErrorScale fit_error_scale(std::span<const std::vector<double>> features,
                           std::span<const double> errors, Index most_rows) {
  // A fold is a stretch of rows, since rows of one group or time lie together and err alike.
  constexpr Index folds = 5;
  const auto fold_of = [&](Index row) { return row * folds / std::ssize(errors); };
  const std::vector<Index> rows = choose_rows(std::ssize(errors), most_rows);
  std::vector<BinnedFeature> binned;
  binned.reserve(features.size());
  for (const std::vector<double>& feature : features) binned.emplace_back(feature, rows);
  std::vector<double> chosen_errors;
  chosen_errors.reserve(rows.size());
  for (const Index row : rows) chosen_errors.push_back(errors[row]);

  // The result is the mean of the folds' log scales, and each row is scaled by the fold that left
  // it out. A fold's scale has no level of its own, so each is brought to the level of their mean.
  ErrorScale result{.scales = std::vector<double>(errors.size())};
  double mean_level = 0;
  for (Index fold = 0; fold < folds; ++fold) {
    std::vector<Index> fitted = all_rows(std::ssize(rows));
    std::erase_if(fitted, [&](Index i) { return fold_of(rows[i]) == fold; });
    const std::vector<ScaleStep> steps = ScaleBooster(binned, chosen_errors, fitted).fit();
    const auto log_scale_of = [&](Index row) {
      return log_scale(steps, [&](Index feature) { return features[feature][row]; });
    };
    double level = 0;
    for (const Index row : rows) level += log_scale_of(row) / static_cast<double>(rows.size());
    mean_level += level / folds;
    for (Index row = 0; row < std::ssize(errors); ++row) {
      if (fold_of(row) == fold) result.scales[row] = std::exp(log_scale_of(row) - level);
    }
    for (const ScaleStep& step : steps)
      merge_step(result.steps, {step.feature, step.cut, step.rise / folds});
  }
  for (double& scale : result.scales) scale *= std::exp(mean_level);
  return result;
}

}  // namespace matchstick::detail
