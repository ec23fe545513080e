// On random tables, the command, Model::predict, the header and the ONNX file give one answer.

#include <functional>
#include <random>

#include "core/src/model/model_file.hpp"
#include "tests/export/export_runner.hpp"

namespace matchstick::test {
namespace {

/// One cell: as the file has it, as a program reads it from there, and as an export takes it.
struct Spelt {
  std::string in_file;
  std::string raw = in_file;
  std::string exported = raw;
};

struct ColumnKind {
  bool is_category;
  std::function<Spelt(int)> cell;  ///< spells a level from 0 to 11
};

ColumnKind numbers(double first, double step) {
  return {false, [=](int level) -> Spelt {
            if (level == 11) return {"NA", "NA", ""};
            return {fmt::format("{:.12g}", first + level * step)};
          }};
}

ColumnKind categories(const Texts& spellings, bool in_quotes = false) {
  return {true, [=](int level) -> Spelt {
            const std::string& text = spellings[level % spellings.size()];
            return {in_quotes ? quoted(text) : text, text};
          }};
}

Spelt time_of_day(int level) {
  const int day = 19'722 + level * 5 % 12 * 17;
  const int seconds = level * 7200 + (level % 2 == 0 ? 0 : 3599);
  const std::string text = fmt::format("{} {:02}:{:02}:{:02}", detail::date_text(day),
                                       seconds / 3600, seconds / 60 % 60, seconds % 60);
  return {text, text, fmt::to_string(day + seconds / 86'400.0)};
}

const std::vector<ColumnKind> column_kinds{
    numbers(-1.3, 0.37),
    numbers(1'700'000'000, 3),
    numbers(9'000'000, 0.5),
    numbers(0.99, 1e-6),
    numbers(-4e40, 1e40),
    {false, time_of_day},
    categories({" red", " green", "   blue", " ?", "red\t"}),
    categories({"north  ", "  south", "a,b ", "east", "  NA"}, true),
    categories({"007", "012", "450", "1.50", "1.5", "7", "1e3"}),
    categories({"cafe\u0301", "caf\u00e9", "the\u0301\u00a0", "a\u0323\u0302", "a\u0302\u0323"}),
    categories({"TRUE", "False", "true", "", "maybe", "mayBe", "1.0", "a", "A"})};

class Agreement : public ExportRunner {
 protected:
  static constexpr int rows = 130;

  /// Trains a model on a random table, and notes what the command predicts for the same rows.
  void add_random_model(std::size_t seed) {
    std::mt19937 random(seed);
    const std::string name = fmt::format("m{}", seed);
    std::vector<const ColumnKind*> kinds{&column_kinds[seed % column_kinds.size()]};
    while (kinds.size() < 2 + seed % 3)
      kinds.push_back(&column_kinds[random() % column_kinds.size()]);
    Texts header;
    Texts categorical;
    for (const ColumnKind* kind : kinds) {
      header.push_back(fmt::format("c{}", header.size()));
      if (kind->is_category) categorical.push_back(header.back());
    }
    header.emplace_back("y");
    std::vector<Texts> file{header};
    std::vector<Texts> exported{header};
    std::vector<Cell> cells;
    for (int row = 0; row < rows; ++row) {
      file.emplace_back();
      exported.emplace_back();
      int sum = 0;
      for (const ColumnKind* kind : kinds) {
        const int level = static_cast<int>(random() % 12);
        const Spelt cell = kind->cell(level);
        file.back().push_back(cell.in_file);
        exported.back().push_back(cell.exported);
        cells.emplace_back(cell.raw);
        sum += level;
      }
      const std::array targets{fmt::format("k{}", sum % 3), fmt::format("k{}", sum % 2),
                               fmt::to_string(sum / 5.0 - 2.1), fmt::to_string(3e9 + sum / 5.0)};
      file.back().push_back(targets[seed % targets.size()]);
    }
    folder.write(name + ".csv", joined(file, ",", "\n"));
    Trainer trainer(Config::parse(
        fmt::format(R"({{"data": {{"train": "{}.csv", "target": "y", "categorical": {},
                                  "validation": 0}},
                        "model": {{"layers": [{{"type": "dense", "units": 6}}, "tanh", "dense"]}},
                        "training": {{"epochs": 1, "device": "cpu"}}}})",
                    name, detail::names_text(categorical)),
        folder.path()));
    trainer.fit();
    trainer.model().save(folder / name);
    add_model(name, exported);

    const Model model = Model::load(folder / name);
    const Index width = std::ssize(model.output_names());
    header.pop_back();
    EXPECT_EQ(model.input_names(), header) << name;
    std::vector<double> values(rows * width);
    model.predict(header, cells, {values.data(), rows, width});
    EXPECT_GT(std::ranges::max(values) - std::ranges::min(values), 0.01) << name << " is flat";
    expected[name] = predicted(name, name + ".csv", width);
    EXPECT_TRUE(close(values, expected[name], 0, tolerance)) << name << " in Model::predict";
  }

  /// Adds a model whose shop and price are target-encoded.
  void add_model_with_effects() {
    const std::vector<double> amounts = random_values(100, 5);
    std::vector<Texts> table{{"shop", "price", "y"}};
    for (int row = 0; row < 500; ++row) {
      const int shop = row % 70;
      const int price = row / 3 % 30;
      table.push_back({fmt::format("s{}", shop), fmt::format("{}.99", price),
                       fmt::to_string(amounts[shop] + amounts[70 + price])});
    }
    folder.write("shops.csv", joined(table, ",", "\n"));
    Trainer trainer(Config::parse(
        R"({"data": {"train": "shops.csv", "target": "y"},
            "model": {"layers": [{"type": "dense", "units": 6}, "tanh", "dense"]},
            "training": {"epochs": 1, "device": "cpu"}})",
        folder.path()));
    trainer.fit();
    EXPECT_THAT(trainer.notes(), testing::Contains(HasSubstr("out of fold: shop, price")));
    trainer.model().save(folder / "effects");
    table.resize(80);
    for (Texts& row : table) row.pop_back();
    table.insert(table.end(), {Texts{"new", "3.5"}, Texts{"s1", ""}, Texts{"", "2.99"}});
    folder.write("effects.csv", joined(table, ",", "\n"));
    add_model("effects", table);
    expected["effects"] = predicted("effects", "effects.csv", 1);
  }

  /// The fixture has a number "size", a category "colour" and a date "day".
  void add_version_1_model() {
    std::filesystem::copy("tests/fixtures/table-v1.safetensors", folder / "old");
    const std::vector<Texts> header{{"size", "colour", "day"}};
    std::vector<Texts> table = header;
    for (const char* colour : {"red", " red", "red ", " ?", "pink"})
      table.push_back({"2.5", colour, ""});
    folder.write("old.csv", joined(table, ",", "\n"));
    add_model("old", table);
    expected["old"] = predicted("old", "old.csv", 1);
  }

  void expect_agreement(const std::string& format) {
    for (const std::string& name : names) {
      EXPECT_TRUE(close(results(name).second, expected[name], 0, tolerance)) << name << format;
      std::filesystem::remove(folder / (name + ".out"));
    }
  }

  /// The random targets' standard deviations are about 1.
  static constexpr double tolerance = 1e-4;
  std::map<std::string, std::vector<double>> expected;
};

TEST_F(Agreement, EveryWayToPredictGivesOneAnswerOnRandomTables) {
  for (std::size_t seed = 0; seed < column_kinds.size() + 3; ++seed) add_random_model(seed);
  add_version_1_model();
  add_model_with_effects();
  run_headers();
  expect_agreement(".hpp");
  if (onnx_python().empty()) GTEST_SKIP() << "this build has no ONNX Runtime";
  run_onnx();
  expect_agreement(".onnx");
}

}  // namespace
}  // namespace matchstick::test
