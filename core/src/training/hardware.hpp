#pragma once

#include <future>

#include "core/src/engine/factory.hpp"
#include "core/src/training/plan.hpp"

namespace matchstick::detail {

/// Where and how a group of members trains.
struct Hardware {
  Device device;
  Precision precision = Precision::full;
  Threads threads;
  Index batch_size = 1;  ///< It is no more than the number of training rows.
  const EngineFactory* engine = nullptr;
  Index members = 1;  ///< As in `EngineRequest`.
  bool clips_norm = false;

  EngineRequest request_for(const Architecture& architecture) const {
    return {architecture, device, precision, batch_size, members, clips_norm};
  }
  EngineEstimate estimate_for(const Architecture& architecture) const {
    return std::get<EngineEstimate>(engine->estimate(request_for(architecture)));
  }
};

/// Starts the config's GPU, if it has one, on another thread. That takes about as long as reading
/// a large data set. The future waits when it is destroyed, and may be ignored: any error that it
/// holds is thrown again when the device is used.
std::future<void> start_device(const Config& config, int local_rank);

/// Chooses the device, precision, engine and threads, and records them in the plan. The processes
/// on one machine take its GPUs in turn, by their `local_rank`.
Hardware choose_hardware(Plan& plan, int local_rank = 0);

/// Whether the plan's training rows are gathered on the host, for a GPU or to become one-hot.
bool is_streamed(const Plan& plan, const Hardware& hardware);

}  // namespace matchstick::detail
