#pragma once

#include <matchstick/kernels/stream.hpp>
#include <span>

namespace matchstick::detail {

/// The most bytes that one kernel stores.
inline constexpr std::size_t max_stored_bytes = 2048;

/// Writes a few whole 32-bit words to the device, in the order of the stream's work. They travel as
/// a kernel's arguments, so the host needn't keep them, and the next kernel can start early.
void store(Stream& stream, void* to, std::span<const std::byte> bytes);

}  // namespace matchstick::detail
