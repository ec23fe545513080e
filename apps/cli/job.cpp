#include "apps/cli/job.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "kernels/internal/errors.hpp"

namespace matchstick::cli {
namespace {

/// A process joins MPI at most once, and must leave it last, after any error has been printed.
detail::Communicator* joined_job = &detail::single_process();

/// Returns the number of processes that an MPI launcher started, or 1 if there was no launcher.
long launched_processes() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");  // Open MPI's mpirun sets it.
  if (count == nullptr) count = std::getenv("PMI_SIZE");    // MPICH and srun --mpi=pmi2 set it.
  // Slurm sets its count for every step, but only srun --mpi=pmix also sets the rank for PMIx. The
  // tasks of any other step can't reach each other, so each of them works alone.
  if (count == nullptr && std::getenv("PMIX_RANK") != nullptr) {
    count = std::getenv("SLURM_STEP_NUM_TASKS");
  }
  return count != nullptr ? std::strtol(count, nullptr, 10) : 1;
}

}  // namespace

detail::Communicator& join_job() {
  const long processes = launched_processes();
  if (processes <= 1) return *joined_job;
  // Open MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libmatchstick_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "matchstick_join_mpi_job") : nullptr;
  if (join == nullptr) {
    detail::fail(
        "this is one of {} processes, but Matchstick has no MPI here: {}; it needs Open MPI, both "
        "here and when it was built",
        processes, dlerror());
  }
  detail::Communicator* job = reinterpret_cast<detail::Communicator* (*)()>(join)();
  if (job == nullptr) detail::fail("this MPI doesn't support MPI_THREAD_SERIALIZED");
  joined_job = job;
  if (job->rank().count != processes) {
    detail::fail(
        "{} processes were started, but MPI has joined {}; under Slurm, try srun --mpi=pmix",
        processes, job->rank().count);
  }
  return *job;
}

void leave_job(int status) { joined_job->leave(status); }

}  // namespace matchstick::cli
