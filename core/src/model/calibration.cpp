#include "core/src/model/calibration.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <utility>

namespace matchstick::detail {
namespace {

/// Held-out predictions as logits, from which the log loss at any temperature follows. A *choice*
/// is a row's class, or whether one of its labels is on.
class HeldOutLogits {
 public:
  explicit HeldOutLogits(std::span<const SamplePart> held_out)
      : members_(held_out[0].networks.members()) {
    constexpr Index most_values = Index{1} << 18;
    constexpr Index fewest_rows = 500;
    const Index outputs = held_out[0].networks.architecture.outputs();
    for (Index k = 0; k < members_; ++k) {
      std::vector<SamplePart> alone;
      alone.reserve(held_out.size());
      for (const SamplePart& part : held_out)
        alone.push_back({part.rows, part.networks.slice(k, 1)});
      add_member(predict_sample(alone, std::max(most_values / outputs / members_, fewest_rows)));
    }
  }

  /// The summed log loss of the members' mean. The weights are scaled so that the sum is as sure as
  /// that of unweighted rows, whatever their unit.
  double loss(double temperature) const {
    const auto factor = static_cast<float>(1 / temperature);
    std::vector<double> probabilities(weights_.size());
    for (std::size_t first = 0, choice = 0; first < margins_.size(); first += options_, ++choice) {
      float total = 0;
      for (const float margin : std::span(margins_).subspan(first, options_)) {
        total += std::exp(factor * margin);
      }
      probabilities[choice % weights_.size()] += 1 / (total * static_cast<double>(members_));
    }
    double loss = 0;
    double weight = 0;
    double squared_weight = 0;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      loss -= weights_[i] * std::log(std::max(probabilities[i], double{FLT_MIN}));
      weight += weights_[i];
      squared_weight += weights_[i] * weights_[i];
    }
    return loss * weight / squared_weight;
  }

 private:
  void add_member(const Sample& sample) {
    const Predictions& predictions = sample.predictions;
    const bool has_classes = predictions.preprocessor().task == Task::classification;
    const Index choices_per_row = has_classes ? 1 : predictions.columns();
    options_ = has_classes ? predictions.columns() : 2;
    weights_.clear();
    for (Index choice = 0; choice < std::ssize(sample.truth); ++choice) {
      const Index row = choice / choices_per_row;
      const auto logit = [&](Index option) {
        const double p = predictions(row, has_classes ? option : choice % choices_per_row);
        return std::log(std::max(has_classes || option == 1 ? p : 1 - p, 0x1p-25));
      };
      const double right = logit(static_cast<Index>(sample.truth[choice]));
      for (Index option = 0; option < static_cast<Index>(options_); ++option) {
        margins_.push_back(static_cast<float>(logit(option) - right));
      }
      weights_.push_back(sample.weights[row]);
    }
  }

  Index members_;
  std::size_t options_ = 0;
  /// For each member, choice and option, how far the option's logit is above the right one's.
  std::vector<float> margins_;
  std::vector<double> weights_;  ///< It has one for each choice.
};

/// Finds the minimum of a function that has one, by golden-section search.
double minimum_between(double low, double high, const std::function<double(double)>& cost) {
  double best = std::lerp(low, high, 1 / std::numbers::phi);
  double least = cost(best);
  while (high - low > 0.01) {
    const double other = low + high - best;
    const double value = cost(other);
    const double worse = value < least ? std::exchange(best, other) : other;
    least = std::min(least, value);
    (worse < best ? low : high) = worse;
  }
  return best;
}

const Node& last_dense(const Architecture& architecture) {
  return architecture.graph.nodes[architecture.graph.nodes_before_loss - 1];
}

}  // namespace

bool takes_temperature(const Architecture& architecture, Task task) {
  const Graph& graph = architecture.graph;
  return task != Task::regression && graph.nodes_before_loss > 0 &&
         graph.nodes_before_loss < graph.nodes.size() &&
         last_dense(architecture).primitive->is_product() && last_dense(architecture).trains;
}

std::optional<double> fit_temperature(std::span<const SamplePart> held_out) {
  // A few rows that are all right would ask for certainty, so the logarithm has a normal prior.
  constexpr double prior_deviation = 0.25;
  constexpr double least_gain = 2;  // A likelihood ratio test passes at 5% with this.
  const HeldOutLogits logits(held_out);
  const auto cost = [&](double log_temperature) {
    return logits.loss(std::exp(log_temperature)) +
           std::pow(log_temperature / prior_deviation, 2) / 2;
  };
  const double best = minimum_between(-std::log(5), std::log(5), cost);
  if (!(cost(0) - cost(best) > least_gain)) return std::nullopt;
  double temperature = std::exp(best);
  // Folds show single members, whose mean is less sure than they are. So it needs at least their
  // sharpening, but only such softening as goes beyond what averaging does by itself.
  constexpr double most_softening_by_averaging = 1.3;
  if (held_out.size() > 1 && temperature > 1) {
    temperature = std::max(temperature / most_softening_by_averaging, 1.0);
  }
  temperature = std::round(100 * temperature) / 100;
  return temperature != 1 ? std::optional(temperature) : std::nullopt;
}

void apply_temperature(NamedTensors& weights, const Architecture& architecture,
                       double temperature) {
  for (const ParameterShape& parameter : last_dense(architecture).parameters) {
    for (float& value : weights.at(parameter.name).values) value /= static_cast<float>(temperature);
  }
}

}  // namespace matchstick::detail
