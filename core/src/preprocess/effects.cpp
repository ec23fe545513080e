#include "core/src/preprocess/effects.hpp"

namespace matchstick::detail {
namespace {

/// Returns the signal that each place would have if it followed the column's trend. That is the
/// line through the centres of some stretches of equally many rows, or 0 for categories.
std::vector<double> trend_of(std::span<const SignalSums> sums, std::span<const double> numbers,
                             const TargetSignal& signal) {
  constexpr double stretches = 16;
  const Index width = signal.width();
  const double rows_per_stretch = static_cast<double>(signal.rows()) / stretches;
  std::vector<SignalSums> knots;
  std::vector<double> centres;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (sums[i].rows == 0) continue;
    if (knots.empty() || knots.back().rows + sums[i].rows > rows_per_stretch) {
      knots.emplace_back(width);
      centres.push_back(numbers[i]);
    }
    knots.back().add(sums[i]);
    centres.back() += (numbers[i] - centres.back()) * sums[i].rows / knots.back().rows;
  }
  std::vector<double> trend(sums.size() * width);
  for (Index i = 0, right = 1; knots.size() > 1 && i < std::ssize(numbers); ++i) {
    while (right + 1 < std::ssize(knots) && centres[right] < numbers[i]) ++right;
    const double share = feature::progress(numbers[i], centres[right - 1], centres[right]);
    for (Index j = 0; j < width; ++j) {
      trend[i * width + j] = std::lerp(knots[right - 1].totals[j] / knots[right - 1].rows,
                                       knots[right].totals[j] / knots[right].rows, share);
    }
  }
  return trend;
}

/// Returns the rows that a place needs to keep half of its mean: the variance within places over
/// that between them, as an analysis of variance estimates them.
double prior_rows(std::span<const SignalSums> sums) {
  double rows = 0;
  double squared_rows = 0;
  double places = 0;
  double squares = 0;
  double between = 0;
  for (const SignalSums& place : sums) {
    rows += place.rows;
    squared_rows += place.rows * place.rows;
    places += place.rows > 0 ? 1 : 0;
    squares += place.squares;
    between += place.explained();
  }
  const double within = (squares - between) / std::max(rows - places, 1.0);
  const double spread = (between - (places - 1) * within) / (rows - squared_rows / rows);
  return spread > 0 ? std::max(within / spread, 1.0) : INFINITY;
}

/// Whether neighbouring numbers have like effects. They then trace a curve, which bins can follow,
/// and a number between them must not count as having no effect.
bool is_smooth(std::span<const float> effects, Index width) {
  double squares = 0;
  double products = 0;
  for (Index i = width; i < std::ssize(effects); ++i) {
    squares += effects[i] * effects[i];
    products += effects[i] * effects[i - width];
  }
  return products > squares / 2;
}

constexpr double input_gain = 4;
constexpr double input_limit = 2;

float input_for(double effect) {
  return static_cast<float>(feature::ease(input_gain * effect, input_limit));
}

double effect_for(float input) {
  return input / std::sqrt(1 - std::pow(input / input_limit, 2)) / input_gain;
}

}  // namespace

FittedEffects fit_effects(const GroupedRows& column, std::span<const double> numbers,
                          const TargetSignal& signal, std::span<const Index> folds,
                          double threshold) {
  const Index width = signal.width();
  const std::vector<double> trend = trend_of(column.sums, numbers, signal);
  std::vector<float> residual(width);
  const auto each_residual = [&](const auto& visit) {
    for (Index row = 0; row < signal.rows(); ++row) {
      const Index place = column.places[row];
      if (place < 0) continue;
      for (Index j = 0; j < width; ++j) {
        residual[j] = static_cast<float>(signal.row(row)[j] - trend[place * width + j]);
      }
      visit(row, place);
    }
  };
  std::vector<SignalSums> all(column.sums.size(), SignalSums(width));
  std::vector<SignalSums> in_fold(effect_folds * all.size(), SignalSums(width));
  each_residual([&](Index row, Index place) {
    all[place].add(residual);
    in_fold[place * effect_folds + folds[row]].add(residual);
  });
  const double prior = prior_rows(all);

  FittedEffects effects{.of_rows = std::vector<float>(signal.rows() * width)};
  double agreement = 0;
  double its_variance = 0;
  each_residual([&](Index row, Index place) {
    const SignalSums& own = in_fold[place * effect_folds + folds[row]];
    for (Index j = 0; j < width; ++j) {
      const double effect =
          (all[place].totals[j] - own.totals[j]) / (all[place].rows - own.rows + prior);
      effects.of_rows[row * width + j] = input_for(effect);
      effects.explained += effect * effect;
      agreement += effect * residual[j];
      its_variance += effect * residual[j] * effect * residual[j];
    }
  });
  // Out of fold, effects that are mere noise agree with the targets no more than by chance.
  const double margin = threshold - static_cast<double>(width);
  if (!(agreement > std::sqrt(margin * its_variance))) return {};
  for (const SignalSums& place : all) {
    for (const double total : place.totals) {
      effects.of_places.push_back(input_for(total / (place.rows + prior)));
    }
  }
  if (!numbers.empty() && is_smooth(effects.of_places, width)) return {};
  return effects;
}

bool have_seen_targets(std::span<const float> of_rows, const TargetSignal& signal) {
  const Index width = signal.width();
  double overshoot = 0;
  double its_variance = 0;
  for (Index i = 0; i < std::ssize(of_rows); ++i) {
    const double effect = effect_for(of_rows[i]);
    const double term = effect * (signal.row(i / width)[i % width] - effect);
    overshoot += term;
    its_variance += term * term;
  }
  return overshoot > 2 * std::sqrt(its_variance);
}

}  // namespace matchstick::detail
