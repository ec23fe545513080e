#pragma once

namespace matchstick::cli {

/// Sets `detail::ranks` if mpirun or srun started this process as one of several. It returns
/// whether this process speaks to the user, as the first or the only one does.
bool join_job();

/// A status other than 0 ends every process of the job.
void leave_job(int status);

}  // namespace matchstick::cli
