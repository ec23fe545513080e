#pragma once

// A sealed file is a safetensors file whose metadata has our format's name, its version and a
// checksum. Models and checkpoints are sealed.

#include "core/src/model/safetensors.hpp"

namespace matchstick::detail {

inline constexpr std::string_view model_format = "matchstick";
inline constexpr std::string_view checkpoint_format = "matchstick-checkpoint";
inline constexpr std::string_view trainer_state_format = "matchstick-trainer-state";

/// The bytes of the file, with its format, version and checksum added.
std::string sealed_bytes(Safetensors file, std::string_view format);

/// Whether Matchstick wrote the file, even if it has been damaged since.
bool is_sealed(const Safetensors& file);

/// Throws unless the file is of this format, of a version that we read, and as it was written.
void check_seal(const Safetensors& file, std::string_view format);

}  // namespace matchstick::detail
