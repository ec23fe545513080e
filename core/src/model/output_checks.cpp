#include "core/src/model/output_checks.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/src/model/model_file.hpp"
#include "core/src/model/sealed_file.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// A safetensors file starts with its header's size in 8 bytes, and then a brace. Text never has
/// the zeros of that size's upper half. For any other file, this returns 0.
std::uint32_t safetensors_header_size(const std::filesystem::path& file) {
  const std::string start = first_bytes(file, 9);
  std::uint32_t size = 0;
  if (start.size() == 9 && start.ends_with(std::string_view("\0\0\0\0{", 5))) {
    std::memcpy(&size, start.data(), sizeof size);
  }
  return size;
}

}  // namespace

std::string first_bytes(const std::filesystem::path& file, std::size_t count) {
  std::error_code not_regular;
  const std::size_t size = std::filesystem::file_size(file, not_regular);
  if (not_regular) return "";
  std::string bytes(std::min(size, count), '\0');
  std::ifstream stream(file, std::ios::binary);
  bytes.resize(stream.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

bool holds_tensors(const std::filesystem::path& file) { return safetensors_header_size(file) > 0; }

std::string metadata_value(const std::filesystem::path& file, const std::string& key) {
  const std::string bytes = first_bytes(file, std::size_t{8} + safetensors_header_size(file));
  if (bytes.size() <= 8) return "";
  try {
    return nlohmann::json::parse(bytes.begin() + 8, bytes.end()).at("__metadata__").at(key);
  } catch (const nlohmann::json::exception&) {
    return "";
  }
}

void check_not_an_input(const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& inputs) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (!fs::is_regular_file(output, absent)) return;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(output, input == "-" ? "/dev/stdin" : input, absent) ||
        (fs::is_directory(input, absent) &&
         fs::equivalent(output, input / model_file_name, absent))) {
      reject("{} is one of the inputs, and would be lost; choose another output", output.string());
    }
  }
}

void check_output_file(const std::filesystem::path& output,
                       const std::vector<std::filesystem::path>& inputs) {
  check_not_an_input(output, inputs);
  if (holds_tensors(output)) {
    reject("{} holds a model or a checkpoint, which would be lost; choose another output",
           output.string());
  }
}

void check_not_a_checkpoint(const std::filesystem::path& output) {
  if (metadata_value(output, "format") == checkpoint_format) {
    reject("{} holds a checkpoint, which would be lost; choose another file", output.string());
  }
}

}  // namespace matchstick::detail
