#pragma once

namespace matchstick::cli {

/// Sets `detail::ranks` if mpirun or srun started this process as one of several.
void join_job();

}  // namespace matchstick::cli
