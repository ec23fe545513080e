#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {

/// What `errno` says.
std::string last_error();

/// A file's bytes, unpacked if it is gzipped.
std::string read_file(const std::filesystem::path& file);

/// Writes under a temporary name and renames, so that the file appears whole or not at all.
void write_file(const std::filesystem::path& file, std::string_view bytes);

/// Runs `work`, and puts `place` in front of any `InputError` from it.
template <class Work>
auto naming(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", place, error.what());
  }
}

}  // namespace matchstick::detail
