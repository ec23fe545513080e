// Prints the microseconds that `Model::predict` takes for one row: as a matrix, and then by name.
// latency.py runs it.

#include <iostream>
#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"

namespace ms = matchstick;

/// Prints the median of many bursts of calls, each so short that a process seldom interrupts it.
template <class Call>
void print_time(const Call& call) {
  constexpr int calls = 50;
  constexpr int bursts = 2'001;
  const auto burst = [&] {
    for (int i = 0; i < calls; ++i) call();
  };
  std::cout << bench::median_seconds(burst, bursts) / calls * 1e6 << '\n';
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
