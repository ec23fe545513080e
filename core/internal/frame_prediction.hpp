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
/// label's own spelling comes before one that only counts as the same.
std::vector<Index> rows_with_classes(const Model& model, std::shared_ptr<const Frame> labels);
/// The distinct labels in the frame's first column, as text.
std::vector<std::string> labels_in(std::shared_ptr<const Frame> labels);

enum class Question : std::uint8_t {
  values,   ///< what `Model::predict` gives
  choices,  ///< the index of a classifier's class, or 0 or 1 for each of several labels
};

struct Answers {
  Index columns = 0;
  std::vector<double> values;  ///< row after row
  std::vector<std::string> notes;
};

/// Finds the model's inputs in the frame as in a file, and answers the question for each row.
Answers ask(const Model& model, std::shared_ptr<const Frame> frame, Question question);

}  // namespace matchstick::detail
