// Trains on rows that the program holds, and predicts with no allocation.

#include <array>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <matchstick/matchstick.hpp>

namespace ms = matchstick;

int main() try {
  constexpr ms::Index rows = 1024;
  std::vector<float> sides;
  std::vector<float> diagonals;
  for (int width = 0; width < 32; ++width) {
    for (int height = 0; height < 32; ++height) {
      sides.insert(sides.end(), {static_cast<float>(width), static_cast<float>(height)});
      diagonals.push_back(static_cast<float>(std::hypot(width, height)));
    }
  }

  const auto config = ms::Config::parse(R"({
    "model": {"layers": [{"type": "dense", "units": 32}, "relu", "dense"]},
    "optimizer": {"type": "adam", "learning_rate": 0.02},
    "training": {"epochs": 40, "batch_size": 64}
  })");
  ms::Trainer trainer(config, ms::Data{{sides.data(), rows, 2}, {diagonals.data(), rows, 1}});
  trainer.fit();
  const ms::Model model = trainer.model();

  const std::array<float, 2> row{12, 16};
  float diagonal = 0;
  model.predict({row.data(), 1, 2}, {&diagonal, 1, 1});
  std::cout << "12 by 16 has a diagonal of " << std::setprecision(2) << diagonal << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
