// Trains a surrogate of a simulation while that runs, and then asks the surrogate's gradients which
// inputs give a wanted result. An argument sets the number of steps.

#include <array>
#include <cmath>
#include <cstdio>
#include <matchstick/matchstick.hpp>
#include <random>

namespace ms = matchstick;

using Pair = std::array<float, 2>;

/// Throws a ball through air, at a speed in tens of metres a second and an angle in radians. Gives
/// the distance in tens of metres, and the time of flight in seconds.
Pair simulate(const Pair& launch) {
  constexpr float gravity = 9.81F;
  constexpr float drag = 0.02F;
  constexpr float tick = 0.01F;
  float forward = 10 * launch[0] * std::cos(launch[1]);
  float upward = 10 * launch[0] * std::sin(launch[1]);
  float distance = 0;
  float height = 0;
  float time = 0;
  while (height >= 0) {
    const float slowing = drag * std::hypot(forward, upward);
    forward -= tick * slowing * forward;
    upward -= tick * (slowing * upward + gravity);
    distance += tick * forward;
    height += tick * upward;
    time += tick;
  }
  const float underground = height / upward;
  return {(distance - underground * forward) / 10, time - underground};
}

ms::Model train_surrogate(int steps) {
  constexpr int rows = 64;
  ms::Trainer trainer(ms::Config::parse(R"({
    "model": {"layers": [{"type": "dense", "units": 32}, "gelu", {"type": "dense", "units": 32}, "gelu", "dense"]},
    "loss": "mse",
    "optimizer": {"learning_rate": 0.02, "clip_norm": 1},
    "training": {"batch_size": 64}
  })"),
                      ms::StepPlan{.inputs = 2, .outputs = 2, .steps = steps});

  std::mt19937 random(1);
  std::uniform_real_distribution<float> speeds(1, 3);
  std::uniform_real_distribution<float> angles(0.2F, 1.3F);
  std::vector<float> launches;
  std::vector<float> results;
  for (int step = 0; step < steps; ++step) {
    launches.clear();
    results.clear();
    for (int row = 0; row < rows; ++row) {
      const Pair launch{speeds(random), angles(random)};
      const Pair result = simulate(launch);
      launches.insert(launches.end(), launch.begin(), launch.end());
      results.insert(results.end(), result.begin(), result.end());
    }
    trainer.step({launches.data(), rows, 2}, {results.data(), rows, 2});
  }
  return trainer.model();
}

/// One step of Newton's method, towards the launch for which the surrogate predicts `wanted`.
Pair improve(const ms::Model& surrogate, const Pair& launch, const Pair& wanted) {
  const std::vector<float> predicted = surrogate.predict(launch);
  const std::vector<float> slopes = surrogate.input_gradients({launch.data(), 1, 2});
  const Pair miss{wanted[0] - predicted[0], wanted[1] - predicted[1]};
  const float determinant = slopes[0] * slopes[3] - slopes[1] * slopes[2];
  return {launch[0] + (slopes[3] * miss[0] - slopes[1] * miss[1]) / determinant,
          launch[1] + (slopes[0] * miss[1] - slopes[2] * miss[0]) / determinant};
}

int main(int argc, char** argv) try {
  const ms::Model surrogate = train_surrogate(argc > 1 ? std::stoi(argv[1]) : 3000);

  const Pair wanted{3, 3};  // The ball should land 30 m away, after 3 s.
  Pair launch{1.5F, 0.5F};
  for (int round = 0; round < 5; ++round) {
    const Pair actual = simulate(launch);
    std::printf("%.2f m/s at %.3f rad lands at %.2f m after %.2f s\n", 10 * launch[0], launch[1],
                10 * actual[0], actual[1]);
    launch = improve(surrogate, launch, wanted);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
