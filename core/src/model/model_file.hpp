#pragma once

#include <filesystem>

#include "core/src/model/intervals.hpp"
#include "core/src/preprocess/preprocessor.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

inline constexpr std::string_view model_file_name = "model.safetensors";

/// The contents of a model file.
struct ModelData {
  Architecture architecture;
  Preprocessor preprocessor;
  std::vector<NamedTensors> members;  ///< each network's weights; their outputs are averaged
  // Only a run that has finished has these two.
  std::vector<float> average_row = {};  ///< The training rows' mean inputs, for explanations.
  ErrorModel errors = {};

  /// As `Model::threshold`.
  std::optional<double> threshold() const;
};

/// Reads a model from a run folder or a file.
ModelData load_model(const std::filesystem::path& path);
std::string model_bytes(const ModelData& model);
/// Reads what `model_bytes` wrote.
ModelData parse_model(const std::string& bytes);
/// The names as a JSON list, which is how metadata holds them.
std::string names_text(const std::vector<std::string>& names);

/// What `model.weights` names: a Matchstick model, or tensors from anywhere.
struct StartingPoint {
  std::vector<NamedTensors> members;
  std::optional<Architecture> architecture;
  std::optional<Preprocessor> preprocessor;
  std::vector<float> average_row;
  ErrorModel errors;
};

StartingPoint load_starting_point(const std::filesystem::path& path);

}  // namespace matchstick::detail
