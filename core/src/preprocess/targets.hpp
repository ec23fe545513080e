#pragma once

// Fits the targets' classes, scaling and weights.

#include "core/src/config/settings.hpp"
#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/preprocess/split.hpp"
#include "layers/internal/architecture.hpp"

namespace matchstick::detail {

/// The network's width for these targets. Two classes share one output, except under cross-entropy.
Index output_width(const Preprocessor& preprocessor, const Spec& loss);

/// Whether these can be the targets that the preprocessor was fitted to: there are as many columns,
/// and some row has one of its classes, or a number if it has no classes.
bool fits_targets(const Preprocessor& preprocessor, const Table& targets,
                  std::span<const Index> rows);

/// Targets that pass the fields' values on unchanged. They have positions only if they are
/// `in_table` with the inputs.
std::vector<Column> plain_targets(const std::vector<Field>& fields, bool in_table, bool named);

/// The labels in `rows`, in sorted order, except that `data.positive_class` is second.
std::vector<std::string> find_labels(const Table& targets, std::span<const Index> rows,
                                     const DataSettings& data, std::vector<std::string>& notes);

/// Warns of classes that look alike, and of those that are too rare for the split.
void note_odd_classes(const Preprocessor& preprocessor, const Table& targets, const Split& split,
                      std::vector<std::string>& notes);

/// Standardises regression targets, as far as the network's last layer can reach the result.
void scale_targets(Preprocessor& preprocessor, const Table& targets, std::span<const Index> rows,
                   const Architecture& architecture);

/// Throws if the last layer can't give some regression target. Such a network would train without
/// complaint, and learn nothing.
void check_reachable(const Preprocessor& preprocessor, const Table& targets,
                     std::span<const Index> rows, const Architecture& architecture);

/// Sets the weights of rows and classes, so that the mean of their product over `rows` is 1.
void fit_weights(Preprocessor& preprocessor, const Samples& samples, std::span<const Index> rows,
                 const DataSettings& data, std::vector<std::string>& notes);

/// The biases with which the last dense layer starts out predicting each class's or label's
/// weighted share, or none if its outputs aren't logits. From zeros, a ReLU network learns the
/// shares in its hidden layers, and for many epochs never chooses a rare class.
std::vector<float> starting_logits(const Preprocessor& preprocessor, const Dataset& train,
                                   const Architecture& architecture);

/// Each class's share of the rows, or each target's mean.
std::vector<double> constant_guess(const Preprocessor& preprocessor, const Dataset& train);

/// Names a regression target so far from the others that it would decide the model.
void warn_of_wild_targets(const Preprocessor& preprocessor, const Table& targets,
                          std::span<const Index> rows, std::vector<std::string>& notes);

}  // namespace matchstick::detail
