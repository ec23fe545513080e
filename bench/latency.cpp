// Prints the microseconds that `Model::predict` takes for one row: as a matrix, and then by name.
// latency.py runs it.

#include <iostream>
#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"

namespace ms = matchstick;

/// The median of many bursts, each so short that another process seldom cuts into it.
template <class Call>
void print_time(const Call& call) {
  constexpr int calls = 50;
  std::vector<double> times(2'001);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::cout << bench::median(times) / calls * 1e6 << '\n';
}

int main(int count, char** words) try {
  if (count != 2) throw ms::InputError("usage: bench_latency MODEL");
  const ms::Model model = ms::Model::load(words[1]);
  const std::vector<std::string>& names = model.input_names();
  const std::vector<float> row(names.size(), 0.5F);
  const std::vector<ms::Cell> cells(row.begin(), row.end());
  std::vector<float> values(model.output_names().size());
  const ms::View out(values.data(), 1, std::ssize(values));
  print_time([&] { model.predict({row.data(), 1, std::ssize(row)}, out); });
  print_time([&] { model.predict(names, cells, out); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
