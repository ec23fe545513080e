// Predicts raw rows by column name, on several threads that share one model. Give it a run of
// `matchstick train data/penguins.csv --target species`.

#include <future>
#include <iostream>
#include <matchstick/matchstick.hpp>

namespace ms = matchstick;

int main(int count, char** words) try {
  const ms::Model model = ms::Model::load(count > 1 ? words[1] : "runs/penguins");

  const std::vector<float> chances = model.predict({{"island", "Dream"},
                                                    {"sex", "female"},
                                                    {"year", 2009},
                                                    {"bill_length_mm", 50.5},
                                                    {"bill_depth_mm", 18.4},
                                                    {"flipper_length_mm", 200},
                                                    {"body_mass_g", ms::Cell()}});
  std::cout << "the chance of " << model.output_names()[1] << " is " << chances[1] << '\n';

  const std::vector<std::string> columns{"island",         "sex",           "year",
                                         "bill_length_mm", "bill_depth_mm", "flipper_length_mm",
                                         "body_mass_g"};
  const std::vector<std::vector<ms::Cell>> requests{
      {"Torgersen", "male", 2007, 39.1, 18.7, 181, 3750},
      {"Biscoe", "", 2009, 49.0, 15.1, 220, 5400}};
  std::vector<std::future<ms::Index>> answers;
  answers.reserve(requests.size());
  for (const std::vector<ms::Cell>& row : requests) {
    answers.push_back(
        std::async(std::launch::async, [&] { return model.classify(columns, row)[0]; }));
  }
  for (auto& answer : answers) std::cout << model.output_names()[answer.get()] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
