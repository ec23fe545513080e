#include "core/src/model/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/src/config/data_settings.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

constexpr Index max_interval_targets = 100;
constexpr Index max_held_out_rows = Index{1} << 14;

/// The ranks of the errors that a model keeps, from 1 for the largest. Each is 5% past the last.
std::vector<Index> kept_ranks(Index rows) {
  std::vector<Index> ranks;
  for (Index rank = 1; rank < rows; rank += 1 + rank / 20) ranks.push_back(rank);
  ranks.push_back(rows);
  return ranks;
}

/// Chooses the network's inputs that the error scale may depend on. It takes those that vary most,
/// which are the numbers themselves and then the common categories.
std::vector<Index> scale_inputs(Stream& stream, const Dataset& train, Index width) {
  constexpr Index most_inputs = 48;
  const Buffer some =
      source_of(stream, train).encode(choose_rows(train.rows(), (Index{1} << 18) / width + 16));
  const ConstView values = some.view();
  std::vector<double> variation(width);
  for (Index row = 1; row < values.rows; ++row) {
    const float* now = static_cast<const float*>(values.data) + row * width;
    const float* other = static_cast<const float*>(values.data) + row / 2 * width;
    for (Index i = 0; i < width; ++i) variation[i] += std::abs(now[i] - other[i]);
  }
  std::vector<Index> inputs = all_rows(width);
  std::ranges::sort(inputs, {}, [&](Index i) { return std::pair(-variation[i], i); });
  inputs.resize(std::min(width, most_inputs));
  return inputs;
}

/// Predicts each member's fold with the networks that `networks_for` gives for that member.
template <class NetworksFor>
Sample predict_folds(std::span<const SamplePart> folds, const NetworksFor& networks_for) {
  std::vector<SamplePart> parts;
  parts.reserve(folds.size());
  for (const SamplePart& fold : folds)
    parts.push_back({fold.rows, networks_for(std::ssize(parts))});
  return predict_sample(parts, max_held_out_rows);
}

/// Predictions for each fold by the two members after its own, and by the whole ensemble.
struct OtherPredictions {
  OtherPredictions(const Networks& whole, std::span<const SamplePart> folds)
      : next(predict_folds(folds,
                           [&](Index k) { return whole.slice((k + 1) % whole.members(), 1); })),
        after_next(predict_folds(
            folds, [&](Index k) { return whole.slice((k + 2) % whole.members(), 1); })),
        mean(predict_folds(folds, [&](Index /*k*/) { return whole; })) {}

  Sample next;
  Sample after_next;
  Sample mean;
};

std::vector<double> distances(std::vector<double> from, std::span<const double> to,
                              double factor = 1) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = factor * std::abs(from[i] - to[i]);
  return from;
}

std::vector<double> scales_of(std::span<const ScaleStep> steps,
                              std::span<const std::vector<double>> features) {
  std::vector<double> scales(features[0].size());
  for (std::size_t row = 0; row < scales.size(); ++row) {
    scales[row] = std::exp(log_scale(steps, [&](Index feature) { return features[feature][row]; }));
  }
  return scales;
}

/// Gives the values at the kept ranks, after each has been divided by its scale.
std::vector<double> scaled_quantiles(std::vector<double> values, std::span<const double> scales) {
  std::ranges::transform(values, scales, values.begin(), std::divides());
  std::ranges::sort(values, std::greater());
  std::vector<double> quantiles;
  for (const Index rank : kept_ranks(std::ssize(values))) quantiles.push_back(values[rank - 1]);
  return quantiles;
}

/// Turns single members' out-of-fold errors into estimates of their mean's errors.
///
/// The square of a member's error is, on average, the square of the mean's error plus that of the
/// member's deviation from the mean. So each error is multiplied by sqrt(1 - r^2), where r is its
/// row's deviation over the error that is typical at that row's scale.
std::vector<double> without_deviations(std::vector<double> errors,
                                       std::span<const double> deviations,
                                       std::span<const double> scales) {
  constexpr double least_share = 0.6;
  // This ratio of the root mean square to the mean is the normal distribution's.
  const double typical = std::sqrt(std::numbers::pi / 2) *
                         std::inner_product(errors.begin(), errors.end(), scales.begin(), 0.0,
                                            std::plus(), std::divides()) /
                         static_cast<double>(errors.size());
  for (std::size_t i = 0; typical > 0 && i < errors.size(); ++i) {
    const double ratio = deviations[i] / (typical * scales[i]);
    errors[i] *= std::sqrt(std::max(1 - ratio * ratio, least_share * least_share));
  }
  return errors;
}

bool has_negative(std::span<const double> truth, Index target, Index targets) {
  for (Index i = target; i < std::ssize(truth); i += targets) {
    if (truth[i] < 0) return true;
  }
  return false;
}

}  // namespace

ErrorModel fit_error_model(const Networks& whole, std::span<const SamplePart> held_out,
                           const Dataset& train) {
  constexpr Index most_scale_rows = 6000;
  const Index width = whole.architecture.inputs();
  const Index targets = std::ssize(whole.preprocessor.targets);
  if (whole.preprocessor.task != Task::regression || targets > max_interval_targets) return {};

  std::vector<Index> inputs = scale_inputs(whole.stream, train, width);
  std::vector<std::vector<double>> features(inputs.size());
  const Sample sample = predict_sample(held_out, max_held_out_rows, [&](ConstView block) {
    const auto* values = static_cast<const float*>(block.data);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (Index row = 0; row < block.rows; ++row)
        features[i].push_back(values[row * width + inputs[i]]);
    }
  });
  // A row of weight 0 is one that the user has left out.
  std::vector<Index> rows = all_rows(sample.predictions.rows());
  std::erase_if(rows, [&](Index row) { return sample.weights[row] == 0; });
  if (rows.empty() || sample.predictions.first_overflow()) return {};
  for (std::vector<double>& feature : features) {
    std::ranges::transform(rows, feature.begin(), [&](Index row) { return feature[row]; });
  }
  inputs.push_back(-1);
  features.emplace_back(rows.size());

  std::optional<OtherPredictions> others;
  // Small folds flatter the members whose epochs they chose, by about as much as the mean gains.
  constexpr Index fewest_rows_to_lower = 500;
  if (held_out.size() > 2 && std::ssize(rows) >= fewest_rows_to_lower)
    others.emplace(whole, held_out);
  if (others && others->mean.predictions.first_overflow()) return {};
  // This turns the difference of two members into the deviation of one from the mean of all.
  const double deviation_factor = std::sqrt((1 - 1 / static_cast<double>(whole.members())) / 2);

  ErrorModel model{.rows = std::ssize(rows)};
  for (Index target = 0; target < targets; ++target) {
    const auto estimates = [&](const Sample& by) {
      std::vector<double> values;
      values.reserve(rows.size());
      for (const Index row : rows) values.push_back(by.predictions.estimate(row, target));
      return values;
    };
    std::vector<double> truth;
    truth.reserve(rows.size());
    for (const Index row : rows) truth.push_back(sample.truth[row * targets + target]);
    features.back() = estimates(sample);
    const std::vector<double> errors = distances(truth, features.back());
    if (!std::ranges::all_of(errors, [](double error) { return std::isfinite(error); })) return {};
    ErrorScale scale = fit_error_scale(features, errors, most_scale_rows / targets);
    std::vector<double> quantiles;
    if (!others) {
      quantiles = scaled_quantiles(errors, scale.scales);
    } else {
      const std::vector<double> deviations =
          distances(estimates(others->next), estimates(others->after_next), deviation_factor);
      quantiles =
          scaled_quantiles(without_deviations(errors, deviations, scale.scales), scale.scales);
      // Where all members err alike, as on a stretch of zeros, that takes off too much. But the
      // mean errs no less on new rows than on these, which most of its members have trained on.
      features.back() = estimates(others->mean);
      const std::vector<double> least =
          scaled_quantiles(distances(truth, features.back()), scales_of(scale.steps, features));
      std::ranges::transform(quantiles, least, quantiles.begin(), std::ranges::max);
    }
    for (ScaleStep& step : scale.steps) step.feature = inputs[step.feature];
    model.targets.push_back({std::move(scale.steps), std::move(quantiles),
                             has_negative(train.truth, target, targets) ||
                                 has_negative(sample.truth, target, targets)});
  }
  return model;
}

Json error_model_json(const ErrorModel& errors) {
  Json json{{"rows", errors.rows}};
  for (const TargetErrors& target : errors.targets) {
    Json steps = Json::array();
    for (const ScaleStep& step : target.steps) steps.push_back({step.feature, step.cut, step.rise});
    json["targets"].push_back({{"steps", steps},
                               {"quantiles", target.quantiles},
                               {"can_be_negative", target.can_be_negative}});
  }
  return json;
}

ErrorModel read_error_model(const JsonNode& node, const Preprocessor& preprocessor) {
  ErrorModel errors{.rows = node.at("rows").count(Index{1} << 40)};
  const Option feature{
      .fallback = 0, .minimum = -1, .maximum = static_cast<double>(preprocessor.width() - 1)};
  for (const JsonNode& entry : node.at("targets").items()) {
    TargetErrors& target = errors.targets.emplace_back();
    for (const JsonNode& step : entry.at("steps").items()) {
      const std::vector<JsonNode> parts = step.items();
      if (parts.size() != 3) step.reject_type("an input, a cut and a rise");
      target.steps.push_back(
          {std::get<Index>(parts[0].as(feature)), parts[1].number(), parts[2].number()});
    }
    for (const JsonNode& value : entry.at("quantiles").items())
      target.quantiles.push_back(value.number());
    target.can_be_negative = std::get<bool>(entry.at("can_be_negative").as({.fallback = true}));
    if (target.quantiles.size() != kept_ranks(errors.rows).size()) {
      reject("{}: its quantiles don't fit its rows", entry.path());
    }
  }
  if (errors.targets.size() != preprocessor.targets.size()) {
    reject("{}: needs an entry for each target", node.path());
  }
  return errors;
}

IntervalPredictor::IntervalPredictor(const ErrorModel& errors, Task task, double level)
    : errors_(errors) {
  if (!(level > 0 && level < 1)) {
    reject("interval: the level must be between 0 and 1, such as 0.9, but is {}", level);
  }
  if (task != Task::regression) {
    reject("interval: is for regression, but this model's task is {}; use its probabilities",
           name_of(task));
  }
  if (errors.targets.empty()) {
    reject(
        "interval: this model has no record of its errors on held-out rows, as after further steps "
        "or from Matchstick 1.0.0; train it again, to the end, with validation rows and at most {} "
        "targets",
        max_interval_targets);
  }
  // A new row's error is as likely to have any one rank among the held-out errors as another.
  const auto rank = static_cast<Index>(static_cast<double>(errors.rows + 1) * (1 - level) + 1e-9);
  if (rank < 1) {
    reject("interval: the level {} needs {:.0f} held-out rows, but this model had {}", level,
           std::ceil(level / (1 - level) * (1 - 1e-9)), errors.rows);
  }
  const std::vector<Index> ranks = kept_ranks(errors.rows);
  const Index next = std::ranges::lower_bound(ranks, std::min(rank, errors.rows)) - ranks.begin();
  const Index last = std::max<Index>(next - 1, 0);
  const double share = static_cast<double>(ranks[next] - std::min(rank, errors.rows)) /
                       static_cast<double>(std::max<Index>(ranks[next] - ranks[last], 1));
  for (const TargetErrors& target : errors.targets) {
    quantiles_.push_back(std::lerp(target.quantiles[next], target.quantiles[last], share));
  }
}

void IntervalPredictor::append(Intervals& intervals, const Predictions& predictions,
                               ConstView inputs) const {
  for (Index row = 0; row < predictions.rows(); ++row) {
    const float* encoded = static_cast<const float*>(inputs.data) + row * inputs.columns;
    for (Index i = 0; i < std::ssize(quantiles_); ++i) {
      const TargetErrors& target = errors_.targets[i];
      const double middle = predictions.estimate(row, i);
      const auto value_of = [&](Index feature) { return feature < 0 ? middle : encoded[feature]; };
      const double reach = quantiles_[i] * std::exp(log_scale(target.steps, value_of));
      const double lowest = target.can_be_negative ? -INFINITY : std::min(middle, 0.0);
      intervals.low.push_back(std::max(middle - reach, lowest));
      intervals.high.push_back(std::max(middle + reach, target.can_be_negative ? middle : 0));
    }
  }
}

}  // namespace matchstick::detail
