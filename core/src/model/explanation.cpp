#include "core/src/model/explanation.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace matchstick::detail {
namespace {

/// Collects the rows along many walks, predicts them a batch at a time, and adds up the shares.
class Walker {
 public:
  Walker(const Networks& networks, std::span<const float> average_row,
         std::span<const Index> bounds, Index walks, Explanation& result)
      : networks_(networks),
        average_row_(average_row),
        bounds_(bounds),
        walks_(walks),
        result_(result) {}

  /// The result must have the row's prediction already.
  void add_row(Index row, std::span<const float> inputs) {
    std::vector<Index> order = all_rows(groups_);
    std::erase_if(order, [&](Index group) {
      return std::ranges::equal(part(inputs, group), part(average_row_, group));
    });
    if (order.empty()) return;
    // The orders follow from the row's values, so that equal rows get equal shares.
    std::minstd_rand random(
        crc32_z(0, reinterpret_cast<const Bytef*>(inputs.data()), inputs.size_bytes()));
    for (Index pair = 0; pair < walks_ / 2; ++pair) {
      for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
      walk(row, inputs, order);
      std::ranges::reverse(order);
      walk(row, inputs, order);
    }
  }

  void flush() {
    if (stops_.empty()) return;
    const Predictions predictions =
        networks_.predict({batch_.data(), std::ssize(stops_), std::ssize(average_row_)});
    for (Index i = 0; i < std::ssize(stops_); ++i) {
      for (Index output = 0; output < outputs_; ++output) {
        // Values count from the base, so that a large offset takes no digits from the shares.
        const double value = predictions(i, output) - result_.base[output];
        add_share(stops_[i].row, output, stops_[i].last_group, value);
        add_share(stops_[i].row, output, stops_[i].next_group, -value);
      }
    }
    stops_.clear();
    batch_.clear();
  }

 private:
  /// A place in a walk, between the turns of two groups.
  struct Stop {
    Index row;
    Index last_group;
    Index next_group;
  };

  std::span<const float> part(std::span<const float> inputs, Index group) const {
    return inputs.subspan(bounds_[group], bounds_[group + 1] - bounds_[group]);
  }

  void add_share(Index row, Index output, Index group, double value) {
    result_.shares[(row * outputs_ + output) * groups_ + group] +=
        value / static_cast<double>(walks_);
  }

  void walk(Index row, std::span<const float> inputs, std::span<const Index> order) {
    for (Index output = 0; output < outputs_; ++output) {
      add_share(row, output, order.back(),
                result_.predictions[row * outputs_ + output] - result_.base[output]);
    }
    std::vector<float> mixed(average_row_.begin(), average_row_.end());
    for (std::size_t i = 0; i + 1 < order.size(); ++i) {
      std::ranges::copy(part(inputs, order[i]), mixed.begin() + bounds_[order[i]]);
      batch_.insert(batch_.end(), mixed.begin(), mixed.end());
      stops_.push_back({row, order[i], order[i + 1]});
      if (std::ssize(stops_) == batch_rows_) flush();
    }
  }

  const Networks& networks_;
  std::span<const float> average_row_;
  std::span<const Index> bounds_;
  Index walks_;
  Explanation& result_;
  Index groups_ = std::ssize(bounds_) - 1;
  Index outputs_ = std::ssize(result_.base);
  Index batch_rows_ = rows_scored_at_once(networks_.architecture, networks_.stream.device());
  std::vector<float> batch_;
  std::vector<Stop> stops_;
};

void append_values(std::vector<double>& values, const Predictions& predictions) {
  for (Index row = 0; row < predictions.rows(); ++row) {
    for (Index i = 0; i < predictions.columns(); ++i) values.push_back(predictions(row, i));
  }
}

}  // namespace

std::vector<float> average_inputs(const RowSource& rows, Index width) {
  const std::vector<Index> sample = choose_rows(rows.count, (Index{1} << 22) / width + 256);
  std::vector<double> sums(width);
  for_each_block(sample, width, [&](std::span<const Index> block) {
    const Buffer inputs = rows.encode(block);
    const auto* values = static_cast<const float*>(inputs.view().data);
    for (std::size_t row = 0; row < block.size(); ++row) {
      for (double& sum : sums) sum += *values++;
    }
  });
  std::vector<float> means(width);
  std::ranges::transform(sums, means.begin(), [&](double sum) {
    return static_cast<float>(sum / std::max(static_cast<double>(sample.size()), 1.0));
  });
  return means;
}

Explainer::Explainer(const Networks& networks, std::vector<float> average_row, Index group_size)
    : networks_(networks), average_row_(std::move(average_row)), bounds_{0} {
  for (Index column = 0; const Input& input : networks.preprocessor.inputs) {
    if (column++ % group_size == 0) bounds_.push_back(bounds_.back());
    bounds_.back() += input.width();
  }
}

Index Explainer::affordable_predictions() const {
  constexpr Index products = Index{1} << 35;
  return std::min(products / std::max<Index>(networks_.weights.size(), 1), Index{1} << 19);
}

Index Explainer::affordable_walks(Index rows) const {
  return 2 * std::clamp<Index>(affordable_predictions() / std::max<Index>(2 * rows * groups(), 1),
                               1, 32);
}

std::vector<Index> Explainer::affordable_sample(Index rows) const {
  const Index outputs = std::ssize(networks_.preprocessor.output_names());
  const Index fitting_memory = (Index{1} << 24) / (groups() * outputs) + 1;
  const Index fitting_time = std::max<Index>(affordable_predictions() / (2 * groups()), 200);
  return choose_rows(rows, std::min(fitting_time, fitting_memory));
}

Explanation Explainer::explain(const RowSource& source, std::span<const Index> rows,
                               Index walks) const {
  const Index width = std::ssize(average_row_);
  Explanation result;
  append_values(result.base, networks_.predict({average_row_.data(), 1, width}));
  result.shares.resize(rows.size() * result.base.size() * groups());
  Walker walker(networks_, average_row_, bounds_, walks, result);
  Index next_row = 0;
  for_each_block(rows, width, [&](std::span<const Index> block) {
    const Buffer inputs = source.encode(block);
    append_values(result.predictions, networks_.predict(inputs.view()));
    const auto* values = static_cast<const float*>(inputs.view().data);
    for (Index i = 0; i < std::ssize(block); ++i) {
      walker.add_row(next_row++, std::span(values + i * width, width));
    }
  });
  walker.flush();
  return result;
}

double output_weight(const Preprocessor& preprocessor, Index output) {
  // What one class gains another loses, so the sum over the classes counts each move twice.
  if (preprocessor.task == Task::classification)
    return static_cast<double>(preprocessor.labels.size()) / 2;
  if (preprocessor.task == Task::multilabel || preprocessor.targets.size() == 1) return 1;
  return preprocessor.targets[output / preprocessor.outputs_per_target()].scale;
}

std::vector<double> importances_of(const Explanation& explanation,
                                   const Preprocessor& preprocessor) {
  const Index predictions = std::ssize(explanation.predictions);
  const Index groups = std::ssize(explanation.shares) / predictions;
  std::vector<double> importances(groups);
  for (Index i = 0; i < predictions; ++i) {
    const double weight = output_weight(preprocessor, i % std::ssize(explanation.base));
    for (Index group = 0; group < groups; ++group) {
      importances[group] += std::abs(weight * explanation.shares[i * groups + group]) /
                            static_cast<double>(predictions);
    }
  }
  return importances;
}

std::vector<Index> ranking_of(std::span<const double> importances) {
  std::vector<Index> order = all_rows(std::ssize(importances));
  std::ranges::sort(order, {}, [&](Index i) {
    return std::pair(std::isnan(importances[i]) ? -INFINITY : -importances[i], i);
  });
  return order;
}

std::string importance_unit(const Preprocessor& preprocessor) {
  if (preprocessor.task != Task::regression) return "probability";
  return preprocessor.targets.size() > 1 ? "the scaled targets' units" : "the target's units";
}

}  // namespace matchstick::detail
