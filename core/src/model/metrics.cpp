#include "core/src/model/metrics.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "core/src/config/named_scores.hpp"

namespace matchstick::detail {
namespace {

/// The mean of the values that are defined.
class Mean {
 public:
  void add(std::optional<double> value) {
    total_ += value.value_or(0);
    count_ += value ? 1 : 0;
  }
  std::optional<double> value() const {
    return count_ > 0 ? std::optional(total_ / count_) : std::nullopt;
  }

 private:
  double total_ = 0;
  double count_ = 0;
};

/// The same prediction for every row, in the shape of `Predictions`.
class ConstantGuess {
 public:
  ConstantGuess(const Preprocessor& preprocessor, Index rows)
      : preprocessor_(preprocessor),
        values_(preprocessor.constant_guess),
        rows_(rows),
        majority_class_(std::ranges::max_element(values_) - values_.begin()) {}

  Index rows() const { return rows_; }
  Index columns() const { return std::ssize(values_); }
  const Preprocessor& preprocessor() const { return preprocessor_; }
  double operator()(Index /*row*/, Index column) const { return values_[column]; }
  double estimate(Index /*row*/, Index target) const { return values_[target]; }
  Index chosen_class(Index /*row*/) const { return majority_class_; }
  bool is_on(Index /*row*/, Index column) const { return values_[column] > 0.5; }

 private:
  const Preprocessor& preprocessor_;
  const std::vector<double>& values_;
  Index rows_;
  Index majority_class_;
};

/// The F1, AUC and average precision of one class or label against the rest.
class BinaryScores {
 public:
  void add(double score, bool chosen, bool actual) {
    if (!std::isnan(score)) (actual ? positives_ : negatives_).push_back(score);
    true_positives_ += chosen && actual ? 1 : 0;
    errors_ += chosen != actual ? 1 : 0;
  }

  std::optional<double> f1() const {
    return true_positives_ + errors_ > 0
               ? std::optional(2 * true_positives_ / (2 * true_positives_ + errors_))
               : std::nullopt;
  }

  /// Returns the AUC, which is the chance that a positive row outscores a negative one with a tie
  /// as a half, and the average precision.
  std::pair<std::optional<double>, std::optional<double>> ranking_scores() {
    if (positives_.empty()) return {};
    std::ranges::sort(positives_);
    double wrong_pairs = 0;
    // Entry i counts the negative rows that reach the scores of just the i lowest positive ones.
    std::vector<double> reaching(positives_.size() + 1);
    for (const double score : negatives_) {
      if (score < positives_.front()) continue;
      const auto [tie, above] = std::ranges::equal_range(positives_, score);
      wrong_pairs +=
          static_cast<double>(tie - positives_.begin()) + static_cast<double>(above - tie) / 2;
      ++reaching[above - positives_.begin()];
    }
    const auto count = static_cast<double>(positives_.size());
    double precisions = 0;
    double false_alarms = 0;
    double tied = 0;
    for (std::size_t i = positives_.size(); i-- > 0;) {
      false_alarms += reaching[i + 1];
      ++tied;
      if (i > 0 && positives_[i - 1] == positives_[i]) continue;
      const double found = count - static_cast<double>(i);
      precisions += std::exchange(tied, 0) * found / (found + false_alarms);
    }
    if (negatives_.empty()) return {std::nullopt, precisions / count};
    return {1 - wrong_pairs / count / static_cast<double>(negatives_.size()), precisions / count};
  }

 private:
  std::vector<double> positives_;
  std::vector<double> negatives_;
  double true_positives_ = 0;
  double errors_ = 0;
};

template <class Predicted>
Scores classification_scores(const Predicted& predictions, std::span<const double> truth,
                             ScoreDetail detail) {
  const bool has_classes = predictions.preprocessor().task == Task::classification;
  const Index rows = predictions.rows();
  const Index columns = predictions.columns();
  std::vector<Index> classes(has_classes ? rows : 0);
  for (Index row = 0; row < std::ssize(classes); ++row)
    classes[row] = predictions.chosen_class(row);
  const auto chosen = [&](Index row, Index column) {
    return has_classes ? classes[row] == column : predictions.is_on(row, column);
  };
  const auto actual = [&](Index row, Index column) {
    return has_classes ? truth[row] == static_cast<double>(column)
                       : truth[row * columns + column] == 1;
  };

  Mean accuracy;
  for (Index row = 0; row < rows; ++row) {
    bool right = !has_classes || actual(row, classes[row]);
    for (Index i = 0; !has_classes && right && i < columns; ++i)
      right = chosen(row, i) == actual(row, i);
    accuracy.add(right ? 1 : 0);
  }
  Scores scores{.rows = rows, .accuracy = accuracy.value()};
  if (detail == ScoreDetail::quick) return scores;

  Mean f1;
  Mean auc;
  Mean average_precision;
  double squared_errors = 0;
  for (Index column = has_classes && columns == 2 ? 1 : 0; column < columns; ++column) {
    BinaryScores binary;
    for (Index row = 0; row < rows; ++row) {
      const double probability = predictions(row, column);
      binary.add(probability, chosen(row, column), actual(row, column));
      const double error = probability - (actual(row, column) ? 1 : 0);
      squared_errors += error * error;
    }
    f1.add(has_classes && columns > 2 ? binary.f1() : binary.f1().value_or(0));
    const auto [area, precision] = binary.ranking_scores();
    auc.add(area);
    average_precision.add(precision);
  }
  scores.f1 = f1.value();
  scores.auc = auc.value();
  scores.average_precision = average_precision.value();
  scores.brier = squared_errors / static_cast<double>(truth.size());

  Mean log_loss;
  for (Index i = 0; i < std::ssize(truth); ++i) {
    const double given = has_classes ? predictions(i, static_cast<Index>(truth[i]))
                                     : predictions(i / columns, i % columns);
    log_loss.add(
        -std::log(std::max(has_classes || truth[i] == 1 ? given : 1 - given, DBL_EPSILON)));
  }
  scores.log_loss = log_loss.value();
  return scores;
}

void add_confusion(Scores& scores, const Predictions& predictions, std::span<const double> truth) {
  constexpr Index max_classes = 100;
  const Index classes = predictions.columns();
  if (predictions.preprocessor().task != Task::classification || classes > max_classes) return;
  scores.labels = predictions.preprocessor().labels;
  scores.confusion.assign(classes, std::vector<Index>(classes));
  for (Index row = 0; row < predictions.rows(); ++row) {
    ++scores.confusion[static_cast<Index>(truth[row])][predictions.chosen_class(row)];
  }
}

/// Scores each target. It goes row by row, since a column of a wide matrix would miss the cache at
/// every value.
template <class Predicted>
std::vector<TargetScores> target_scores(const Predicted& predictions,
                                        std::span<const double> truth) {
  struct Sums {
    double mean = 0;  ///< relative to the first row, so that a constant column has no spread
    double squared = 0;
    double absolute = 0;
    double spread = 0;
  };
  const Index columns = std::ssize(predictions.preprocessor().targets);
  const auto rows = static_cast<double>(predictions.rows());
  std::vector<Sums> all(columns);
  const auto each_value = [&](const auto& visit) {
    for (Index row = 0; row < predictions.rows(); ++row) {
      for (Index i = 0; i < columns; ++i) visit(row, i, truth[row * columns + i], all[i]);
    }
  };
  each_value([&](Index /*row*/, Index i, double value, Sums& sums) {
    sums.mean += (value - truth[i]) / rows;
  });
  each_value([&](Index row, Index i, double value, Sums& sums) {
    const double error = predictions.estimate(row, i) - value;
    const double deviation = value - truth[i] - sums.mean;
    sums.squared += error * error;
    sums.absolute += std::abs(error);
    sums.spread += deviation * deviation;
  });
  std::vector<TargetScores> scores;
  scores.reserve(columns);
  for (const Sums& sums : all) {
    scores.push_back(
        {predictions.preprocessor().targets[scores.size()].name, std::sqrt(sums.squared / rows),
         sums.absolute / rows,
         sums.spread > 0 ? std::optional(1 - sums.squared / sums.spread) : std::nullopt});
  }
  return scores;
}

template <class Predicted>
Scores regression_scores(const Predicted& predictions, std::span<const double> truth) {
  Scores scores{.rows = predictions.rows()};
  Mean squared;
  Mean absolute;
  Mean r2;
  for (const TargetScores& target : target_scores(predictions, truth)) {
    squared.add(target.rmse * target.rmse);
    absolute.add(target.mae);
    r2.add(target.r2);
    if (predictions.preprocessor().targets.size() > 1) scores.per_target.push_back(target);
  }
  scores.rmse = std::sqrt(squared.value().value_or(NAN));
  scores.mae = absolute.value();
  scores.r2 = r2.value();
  return scores;
}

template <class Predicted>
Scores task_scores(const Predicted& predictions, std::span<const double> truth,
                   ScoreDetail detail) {
  return predictions.preprocessor().task == Task::regression
             ? regression_scores(predictions, truth)
             : classification_scores(predictions, truth, detail);
}

}  // namespace

Scores scores_of(const Predictions& predictions, std::span<const double> truth,
                 ScoreDetail detail) {
  Scores scores =
      predictions.preprocessor().seeks_threshold
          ? task_scores(predictions.with_threshold(best_f1_threshold(predictions, truth)), truth,
                        detail)
          : task_scores(predictions, truth, detail);
  if (detail != ScoreDetail::full) return scores;
  add_confusion(scores, predictions, truth);
  if (!predictions.preprocessor().constant_guess.empty()) {
    const ConstantGuess guess(predictions.preprocessor(), predictions.rows());
    scores.baseline = std::make_shared<Scores>(task_scores(guess, truth, detail));
  }
  return scores;
}

double best_f1_threshold(const Predictions& predictions, std::span<const double> truth,
                         std::span<const double> weights) {
  const Index labels = std::ssize(truth) / predictions.rows();
  const Index first_column = predictions.columns() - labels;
  std::vector<std::pair<double, Index>> ranked;
  std::vector<double> found(labels);
  std::vector<double> sizes(labels);  // A label's F1 is twice its found rows over this.
  for (Index i = 0; i < std::ssize(truth); ++i) {
    if (!weights.empty() && weights[i / labels] == 0) continue;
    const double probability = predictions(i / labels, first_column + i % labels);
    if (probability > 0) ranked.emplace_back(-probability, i);
    sizes[i % labels] += truth[i];
  }
  std::ranges::sort(ranked);
  double sum = 0;
  double best_sum = 0;
  double best = 0.5;
  for (std::size_t k = 0; k < ranked.size(); ++k) {
    const auto [negated, i] = ranked[k];
    const Index label = i % labels;
    if (found[label] > 0) sum -= found[label] / sizes[label];
    found[label] += truth[i];
    sum += found[label] / ++sizes[label];
    const double next = k + 1 < ranked.size() ? ranked[k + 1].first : 0;
    if (next == negated || sum <= best_sum) continue;
    best_sum = sum;
    best = -(negated + next) / 2;
  }
  return best;
}

double metric_cost(const Scores& scores, std::string_view metric) {
  const NamedScore* named = find_score(metric);
  const std::optional<double> value = named != nullptr ? scores.*named->score : std::nullopt;
  if (!value) return scores.loss;
  return named->higher_is_better ? -*value : *value;
}

double metric_cost(const Scores& scores, const Spec& training) {
  return training.has("metric") ? metric_cost(scores, training.text("metric")) : scores.loss;
}

ScoreDetail epoch_detail(const Spec& training) {
  const std::string metric = training.has("metric") ? training.text("metric") : "loss";
  return metric == "loss" || metric == "accuracy" ? ScoreDetail::quick : ScoreDetail::numbers;
}

}  // namespace matchstick::detail
