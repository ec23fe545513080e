#pragma once

// What a front end needs, beside the public `Model`, to run it on frames and to keep it in memory.

#include <matchstick/core/model.hpp>

#include "core/internal/frame.hpp"

namespace matchstick::detail {

/// The bytes of the model's file, and the model that such bytes hold.
std::string bytes_of(const Model& model);
Model model_from_bytes(const std::string& bytes, Device device);

/// The table that a model was trained on.
struct TrainingLayout {
  bool has_names = false;
  Index columns = 0;
  std::vector<Index> input_positions;
};

TrainingLayout layout_of(const Model& model);

/// For each class, a row of the frame's first column that has its label, or else -1. A row with the
/// label's own spelling comes before one that only counts as the same. With several labels, the
/// classes are 0 and 1.
std::vector<Index> rows_with_classes(const Model& model, std::shared_ptr<const Frame> labels);
/// The distinct labels in the frame's first column, as text.
std::vector<std::string> labels_in(std::shared_ptr<const Frame> labels);

struct Table;

/// A model's inputs, found in a frame as they would be in a file. The methods are as in `Model`.
class FrameRows {
 public:
  FrameRows(Model model, std::shared_ptr<const Frame> frame);

  Index count() const;
  /// Sentences about gaps, unseen categories and the like.
  std::vector<std::string> notes() const;

  std::vector<double> predict() const;
  /// The index of each row's class, or else 0 or 1 for each of its labels.
  std::vector<Index> choose() const;
  Intervals intervals(double level) const;
  Explanation explain() const;
  std::vector<double> importances() const;

 private:
  Model model_;
  std::shared_ptr<const Table> table_;
};

}  // namespace matchstick::detail
