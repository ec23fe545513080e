#pragma once

namespace matchstick::detail {

/// The place of a process among those that share an experiment. The default is a single process.
struct Rank {
  int number = 0;
  int count = 1;
  int local_number = 0;  ///< The number among the processes on this machine.
  int core_sharers = 1;  ///< How many processes, with this one, may run on its cores.
};

}  // namespace matchstick::detail
