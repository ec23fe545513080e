#pragma once

// For tests of whole runs on each device and engine.

#include "tests/support/support.hpp"

namespace matchstick::test {

/// Runs on the CPU, and on the GPU with each engine, as `OnGpu` does.
class OnEngines : public OnGpu, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "cpu") OnGpu::SetUp();
  }

  static Config on(const std::string& place, Config config) {
    config.set("training.device", place == "cpu" ? "cpu" : "cuda");
    return config.set("training.engine", place == "fused" ? "fused" : "layered");
  }
  static Config here(const Config& config) { return on(GetParam(), config); }
};

#define SUITE_ON_ENGINES(Suite, ...)                              \
  using Suite = OnEngines;                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return test.param; })

/// With all that a run has to remember: shuffle, dropout, moments, a schedule and patience.
inline Config busy_config() {
  return Config::parse(R"({
    "data": {"validation": 0.3},
    "model": {"layers": [{"type": "dense", "units": 24}, "relu", {"type": "dropout", "rate": 0.2}, "dense"]},
    "optimizer": {"type": "adamw", "learning_rate": 0.03},
    "schedule": {"type": "cosine", "warmup_steps": 20},
    "training": {"epochs": 10, "batch_size": 3, "patience": 4, "threads": 1}
  })");
}

}  // namespace matchstick::test
