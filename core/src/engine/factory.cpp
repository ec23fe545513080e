#include "core/src/engine/factory.hpp"

#include "core/src/engine/cpu_engine.hpp"
#include "core/src/engine/fused_engine.hpp"
#include "core/src/engine/layered_engine.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {

const EngineFactory& choose_engine(std::string_view name, const EngineRequest& request) {
  std::string obstacle;
  const EngineFactory* fused = request.device.is_cuda() ? &fused_gpu_engine : &fused_cpu_engine;
  for (const EngineFactory* engine : {fused, &layered_engine}) {
    if (name != "auto" && name != engine->name) continue;
    const auto answer = engine->estimate(request);
    if (const auto* estimate = std::get_if<EngineEstimate>(&answer)) {
      if (estimate->is_fastest || name != "auto") return *engine;
    } else {
      obstacle = std::get<std::string>(answer);
    }
  }
  reject(R"(training.engine: can't be "{}": {}; use "auto" or "layered")", name, obstacle);
}

}  // namespace matchstick::detail
