#pragma once

namespace matchstick::detail {

/// Keeps OpenBLAS from starting its own threads when it is loaded. Matchstick never uses them, and
/// each one maps a 128 MiB buffer and retries for ever if it can't. This must run before any shared
/// library's constructor, so the command puts it in `.preinit_array`. It returns false if
/// `ulimit -v` leaves no room even for the one buffer that OpenBLAS's OpenMP build still maps.
bool start_openblas_without_threads();

}  // namespace matchstick::detail
