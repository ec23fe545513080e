#pragma once

// Checks that an output won't destroy a file that can't be made again.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace matchstick::detail {

/// Returns up to `count` bytes from the start of a regular file, and nothing for anything else.
std::string first_bytes(const std::filesystem::path& file, std::size_t count);

/// Returns whether the file starts as a safetensors file does.
bool holds_tensors(const std::filesystem::path& file);

/// Returns one value of a safetensors file's metadata, or nothing. It reads only the header.
std::string metadata_value(const std::filesystem::path& file, const std::string& key);

/// Throws if `output` is one of the `inputs`, under any name. The input "-" is standard input, and
/// a folder stands for its model.
void check_not_an_input(const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& inputs);

/// Throws if `output` is one of the `inputs`, or holds a model, a checkpoint or other tensors.
void check_output_file(const std::filesystem::path& output,
                       const std::vector<std::filesystem::path>& inputs);

void check_not_a_checkpoint(const std::filesystem::path& output);

}  // namespace matchstick::detail
