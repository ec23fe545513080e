// Usage: PROGRAM BACK_END CONFIG

#include <iostream>
#include <matchstick/matchstick.hpp>

#include "back_end.hpp"

int main(int count, char** arguments) try {
  if (count != 3) return 2;
  expect_back_end(arguments[1]);
  matchstick::Trainer trainer(matchstick::Config::load(arguments[2]));
  const double r2 = trainer.fit().test.value().r2.value();
  std::cout << "r2 is " << r2 << '\n';
  return r2 > 0.4 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
