// Prints the milliseconds that `Model::predict` takes for a file of raw float32 rows. cpu.py runs
// it.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"

namespace ms = matchstick;

int main(int count, char** words) try {
  if (count != 3) throw ms::InputError("usage: bench_prediction MODEL ROWS");
  const ms::Model model = ms::Model::load(words[1]);
  const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(words[2]));
  std::vector<float> rows(bytes / sizeof(float));
  std::ifstream(words[2], std::ios::binary).read(reinterpret_cast<char*>(rows.data()), bytes);
  std::cout << 1e3 * bench::median_seconds([&] { model.predict(rows); }) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
