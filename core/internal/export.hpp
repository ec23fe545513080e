#pragma once

// These functions are in the library matchstick_export, so that only their users need protobuf.

#include <filesystem>
#include <matchstick/core/model.hpp>
#include <string>
#include <vector>

namespace matchstick::detail {

/// Writes a saved model as ONNX or as a C++ header, according to the extension of `file`. It
/// returns lines for the user, which list the export's inputs and outputs.
std::vector<std::string> export_model(const std::filesystem::path& model_path,
                                      const std::filesystem::path& file);
std::vector<std::string> export_model(const Model& model, const std::filesystem::path& file);

}  // namespace matchstick::detail
