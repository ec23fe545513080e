#pragma once

// This function is in the library matchstick_export, so that only its users need protobuf.

#include <filesystem>
#include <string>
#include <vector>

namespace matchstick::detail {

/// Writes a saved model as ONNX or as a C++ header, according to the extension of `file`. It
/// returns lines for the user, which list the export's inputs and outputs.
std::vector<std::string> export_model(const std::filesystem::path& model_path,
                                      const std::filesystem::path& file);

}  // namespace matchstick::detail
