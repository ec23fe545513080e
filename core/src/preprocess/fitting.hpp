#pragma once

// The entry point that fits a preprocessor to the training data, and encodes the data with it.

#include <functional>
#include <matchstick/core/trainer.hpp>

#include "core/src/config/settings.hpp"
#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// Rows that a program hands over in place of the files that a config names.
struct DataInMemory {
  Data train;
  std::optional<Data> validation;
  std::optional<Data> test;
};

struct FitRequest {
  std::optional<DataInMemory> memory;
  /// The result of `inherit_preprocessor`. Only the weights of rows and classes are fitted again.
  std::optional<Preprocessor> inherited;
  /// It is called if the targets turn out not to be those of `inherited`, and must set
  /// `Settings::new_outputs`. With that setting, the targets are fitted again too.
  std::function<void()> use_new_outputs;
  Index inherited_members = 1;  ///< The size of the ensemble in `model.weights`.
};

struct FitResult {
  Preprocessor preprocessor;
  Datasets sets;
  bool takes_table_recipe = false;
};

/// Reads and splits the data, fits on the training rows alone, and encodes every set. It fills in
/// what it decides in `settings`, and describes that in `notes`.
FitResult fit_preprocessor(Settings& settings, FitRequest request, std::vector<std::string>& notes);

/// The notes that a run on these samples would give about its task and columns, or its error.
std::vector<std::string> preview_fit(const DataSettings& data, Samples samples);

/// Adapts the preprocessor of the model in `model.weights` to a new run, and sets `data.task`.
/// Throws if the data settings contradict it.
Preprocessor inherit_preprocessor(Preprocessor preprocessor, Settings& settings);

/// A preprocessor that changes nothing, for a program that brings its own batches.
Preprocessor plain_preprocessor(Task task, Index inputs, Index outputs);

}  // namespace matchstick::detail
