#pragma once

#include <filesystem>

#include "core/src/preprocess/preprocessor.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

inline constexpr std::string_view model_file_name = "model.safetensors";

/// All that a model is.
struct ModelData {
  Architecture architecture;
  Preprocessor preprocessor;
  std::vector<NamedTensors> members;  ///< one, or an ensemble's, whose outputs are averaged
};

/// `path` is a run folder or a file.
ModelData load_model(const std::filesystem::path& path);
std::string model_bytes(const ModelData& model);
/// A list of names as metadata holds it, which is in JSON.
std::string names_text(const std::vector<std::string>& names);

/// What `model.weights` names: a Matchstick model, or tensors from anywhere.
struct StartingPoint {
  std::vector<NamedTensors> members;
  std::optional<Architecture> architecture;
  std::optional<Preprocessor> preprocessor;
};

StartingPoint load_starting_point(const std::filesystem::path& path);

}  // namespace matchstick::detail
