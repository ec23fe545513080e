#pragma once

#include "core/internal/communicator.hpp"

namespace matchstick::cli {

/// Joins the MPI job if a launcher started this process as one of several. Otherwise it returns the
/// communicator of a single process.
detail::Communicator& join_job();

/// Leaves the job that this process joined, if any. An exit status other than 0 ends every rank.
void leave_job(int status);

}  // namespace matchstick::cli
