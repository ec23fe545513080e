// Trains from a config, saves the model, loads it again and predicts. Run it from the top of the
// repository.

#include <iostream>
#include <matchstick/matchstick.hpp>

int main() try {
  matchstick::Trainer trainer(matchstick::Config::load("configs/digits.json"));
  trainer.on_epoch([&](const matchstick::EpochReport& report) {
    if (report.loss < 0.02) trainer.stop();
  });
  const matchstick::Summary summary = trainer.fit();
  trainer.model().save("digits.safetensors");

  const auto model = matchstick::Model::load("digits.safetensors");
  std::vector<float> image(64);  // 8x8 pixels, with a stroke down the middle
  for (int row = 0; row < 8; ++row) image[row * 8 + 3] = image[row * 8 + 4] = 16;
  const std::vector<float> probabilities = model.predict(image);
  std::cout << summary.epochs << " epochs; the chance of a 1 is " << probabilities[1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
