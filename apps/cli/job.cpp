#include "apps/cli/job.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "core/src/experiment/ranks.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::cli {

bool join_job() {
  long processes = 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    processes = std::strtol(value, nullptr, 10);
    break;
  }
  if (processes <= 1) return true;
  // Open MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libmatchstick_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "matchstick_join_ranks") : nullptr;
  if (join == nullptr) {
    detail::fail(
        "this is one of {} processes, but Matchstick has no MPI here: {}; it needs Open MPI, both "
        "here and when it was built",
        processes, dlerror());
  }
  detail::ranks = reinterpret_cast<detail::Ranks* (*)()>(join)();
  if (detail::ranks == nullptr) detail::fail("this MPI doesn't support MPI_THREAD_SERIALIZED");
  if (detail::ranks->count != processes) {
    detail::fail(
        "{} processes were started, but MPI has joined {}; under Slurm, try srun --mpi=pmix",
        processes, detail::ranks->count);
  }
  return detail::is_first_rank();
}

void leave_job(int status) {
  if (detail::ranks != nullptr) detail::ranks->leave(status);
}

}  // namespace matchstick::cli
