// Exported models against `matchstick predict`.

#include "core/src/model/model_file.hpp"
#include "core/src/table/cells.hpp"
#include "layers/internal/registry.hpp"
#include "tests/export/export_runner.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;

/// Taken before any test registers a layer.
const detail::Catalog built_in_layers = detail::layer_catalog();

const std::string odd_text = "<script>\"\\ ?\?/ */ {0}\n=1+1 \u00e9";
const Texts inputs{"x", "terms", odd_text, "day", "constant", "stamp", "colour", "grade"};
const Texts targets{"kind", "yes", "tall", "price", "mass"};

/// Rows with gaps of each kind. Beyond the first 200 they have what training never saw.
std::vector<Texts> rows_of(int first, int end, bool dates_as_days = false) {
  std::vector<Texts> rows{inputs};
  rows[0].insert(rows[0].end(), targets.begin(), targets.end());
  const std::vector<double> noise = random_values(2 * end, 3);
  for (int i = first; i < end; ++i) {
    const bool later = i >= 200;
    const double x = noise[2 * i] * (later && i % 5 == 0 ? 40 : 2);
    const double other = noise[2 * i + 1];
    const int day = 19'700 + i % 13 * 9;
    const Texts colours{"red", odd_text, "TRUE", "NA", "", "blue", "true", "pink"};
    const Texts grades{"1", "2.0", "30", "1.0", "4", "", "-99.9"};
    rows.push_back({fmt::to_string(x),
                    i % 11 == 0  ? "-99.9"
                    : i % 7 == 0 ? ""
                                 : fmt::to_string(i % 9 * i % 17),
                    later && i % 4 == 0 ? "" : fmt::to_string(other),
                    i % 17 == 0     ? ""
                    : dates_as_days ? fmt::to_string(day)
                                    : detail::date_text(day),
                    later ? "3" : "14.5", fmt::to_string(16'000'000 + i % 10),
                    colours[i % (later ? 8 : 6)], grades[i % (later ? 7 : 3)],
                    x > 0.7     ? "-1"
                    : other > 0 ? odd_text
                                : "plain",
                    x + other > 0 ? "1" : "0", i % 6 < 2 ? "1" : "0",
                    fmt::to_string(500'000 + 900 * x + 300 * (i % 3)), fmt::to_string(9 + other)});
  }
  return rows;
}

std::string csv_of(std::vector<Texts> rows) {
  for (Texts& row : rows) std::ranges::transform(row, row.begin(), quoted);
  return joined(rows, ",", "\n");
}

class Export : public ExportRunner {
 protected:
  static constexpr int new_rows = 60;

  Export() {
    folder.write("train.csv", csv_of(rows_of(0, 200)));
    folder.write("new.csv", csv_of(rows_of(200, 200 + new_rows)));
  }

  struct Recipe {
    Texts target;
    Texts taken = inputs;
    std::string layers = R"("relu", "dense")";
    Texts changes;
    int members = 1;
  };

  void train(const std::string& name, const Recipe& recipe) {
    const auto has = [](const Texts& list, const std::string& item) {
      return std::ranges::count(list, item) > 0;
    };
    Texts ignored = rows_of(0, 0)[0];
    std::erase_if(ignored, [&](auto& c) { return has(recipe.target, c) || has(recipe.taken, c); });
    Config config = Config::parse(
        fmt::format(R"({{"data": {{"train": "train.csv", "target": {}, "ignore": {},
                                  "categorical": {}, "missing": ["NA", -99.9], "validation": 0}},
                        "model": {{"layers": [{{"type": "dense", "units": 9}}, {}]}},
                        "optimizer": {{"learning_rate": 0.03}},
                        "training": {{"epochs": 4, "batch_size": 50, "device": "cpu"}}}})",
                    detail::names_text(recipe.target), detail::names_text(ignored),
                    has(recipe.taken, "grade") ? R"(["grade"])" : "[]", recipe.layers),
        folder.path());
    for (std::size_t i = 0; i < recipe.changes.size(); i += 2) {
      config.set(recipe.changes[i], recipe.changes[i + 1]);
    }
    std::vector<detail::NamedTensors> members;
    for (int seed = 0; seed < recipe.members; ++seed) {
      config.set("training.seed", fmt::to_string(seed));
      Trainer trainer(config);
      trainer.fit();
      trainer.model().save(folder / name);
      members.push_back(detail::load_model(folder / name).members[0]);
    }
    detail::ModelData model = detail::load_model(folder / name);
    model.members = members;
    folder.write(name, model_bytes(model));
    add_model(name, rows_of(200, 200 + new_rows, true));
  }

  /// Every built-in layer, task and kind of preprocessing.
  void train_all() {
    for (const auto& [type, entry] : built_in_layers) {
      if (type == "hash_grid" || type == "fourier") continue;  // They come first, as below.
      std::string layer = fmt::format(R"("type": "{}")", type);
      if (type == "dense") layer += R"(, "units": 1)";
      if (entry.holds_layers)
        layer += R"(, "layers": ["layer_norm", {"type": "dense", "units": 3}, "tanh", "dense"])";
      train(type, {{"mass"}, {"x", odd_text}, "{" + layer + R"(}, "dense")"});
    }
    train("grid",
          {{"mass"},
           {"x", odd_text},
           R"("dense")",
           {"model.layers[0]",
            R"({"type": "hash_grid", "levels": 5, "log2_size": 6, "base_resolution": 2})"}});
    train("fourier", {{"mass"}, {"x", odd_text}, R"("dense")", {"model.layers[0]", "fourier"}});
    train("quantiles", {.target = {"price", "mass"}, .changes = {"loss", "quantile"}});
    train("counts", {.target = {"mass"}, .changes = {"loss", "poisson"}});
    train("relative", {.target = {"mass"}, .changes = {"loss", "relative_mse"}});
    train("classes", {.target = {"kind"}, .members = 3});
    train("shared", {.target = {"yes"}, .changes = {"data.task", "classification", "loss", "mse"}});
    train("labels", {.target = {"yes", "tall"},
                     .changes = {"data.task", "multilabel", "model.threshold", "0.4"}});
    train("cut", {.target = {"yes"},
                  .changes = {"data.validation", "0.5", "model.threshold", "f1", "loss",
                              R"({"type": "cross_entropy", "label_smoothing": 0.5})"}});
    train("values",
          {.target = {"price", "mass"}, .changes = {"data.preprocess", "standard"}, .members = 2});
    train("categories", {{"tall"}, {"colour", "grade"}});
    train("raw", {.target = {"yes"}, .taken = {"x"}, .changes = {"data.preprocess", "none"}});
    // One that can't fill the new rows' gaps, and so has no predictions to be compared with.
    train("gaps", {.target = {"yes"}, .taken = {odd_text}, .changes = {"data.preprocess", "none"}});
  }

  void expect_agreement() {
    for (const std::string& name : std::span(names).first(names.size() - 1)) {
      const Model model = Model::load(folder / name);
      const auto [outputs, values] = results(name);
      const Index width = std::ssize(model.output_names());
      EXPECT_EQ(outputs, fmt::format("{}\x1f", fmt::join(model.output_names(), "\x1f")));
      ASSERT_EQ(values.size(), new_rows * width) << name;
      EXPECT_GT(std::abs(values[width] - values[2 * width]), 1e-4) << name << " is flat";
      const bool relative = model.task() == Task::regression;
      EXPECT_TRUE(close(values, predicted(name, "new.csv", width), relative ? 1e-5 : 0,
                        relative ? 0 : 1e-5))
          << name;
    }
    for (const std::string name : {"labels", "cut"}) {
      const Model model = Model::load(folder / name);
      const std::vector<double> values = results(name).second;
      std::string labels;
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (name == "labels" || i % 2 == 1) labels += values[i] > model.threshold() ? "1 " : "0 ";
      }
      EXPECT_NE(model.threshold(), 0.5);
      EXPECT_EQ(folder.read(name + ".labels"), labels);
    }
    const std::vector<double> gaps = results("gaps").second;
    for (int i = 0; i < 2 * new_rows; ++i) EXPECT_EQ(std::isnan(gaps.at(i)), i / 2 % 4 == 0) << i;
  }
};

TEST_F(Export, HeadersCompileAloneAndMatchPredict) {
  train_all();
  run_headers();
  folder.write("short.cpp", "#include \"relu.hpp\"\nauto y = matchstick_relu::predict({1.0});\n");
  expect_agreement();
  const std::string imports = run(folder, "nm -uC a.out").out;
  EXPECT_THAT(imports, HasSubstr("expf"));
  EXPECT_THAT(imports, testing::Not(testing::ContainsRegex("alloc|operator new")));
  const std::string errors =
      run(folder, "c++ -std=c++17 -fsyntax-only -ffast-math short.cpp").error;
  EXPECT_THAT(errors, HasSubstr("give a value for each name"));
  EXPECT_THAT(errors, HasSubstr("add -fno-finite-math-only"));
}

TEST_F(Export, OnnxPassesTheCheckerAndOnnxRuntimeMatchesPredict) {
  if (onnx_python().empty()) GTEST_SKIP() << "this build has no ONNX Runtime";
  train_all();
  run_onnx();
  expect_agreement();
}

TEST_F(Export, OnnxHasFloat64OnlyWhereFloat32LacksDigits) {
  std::string table = "time,half,year,size,large,small\n";
  for (int i = 0; i < 11; ++i) {
    table += fmt::format("{},{},{},0.{},{},{}\n", 1'700'000'000 + i * 7 % 10,
                         9e6 + i * 3 % 11 * 0.5, 2007 + i % 3, i * 37, 3e9 + i * 0.5, i * 0.3);
  }
  folder.write("t.csv", table);
  const auto types = [&](const std::string& target, const Texts& ignored) {
    must_run(
        fmt::format("matchstick train t.csv --target {} --device cpu --output 2-a --overwrite "
                    "--set 'data.ignore={}' --set training.epochs=1 --set data.validation=0",
                    target, detail::names_text(ignored)));
    return run(folder, "matchstick export 2-a --output t.onnx").error;
  };
  using testing::ContainsRegex;
  EXPECT_THAT(types("small", {"time", "half", "large"}), ContainsRegex("float32.*float32"));
  EXPECT_THAT(types("small", {"half", "large"}), ContainsRegex("float64.*float32"));
  EXPECT_THAT(types("large", {"time", "half"}), ContainsRegex("float32.*float64"));
  EXPECT_THAT(types("large", {"time"}), ContainsRegex("float64.*float64"));
  must_run("matchstick export 2-a --output 2-a.hpp");
  EXPECT_THAT(folder.read("2-a.hpp"), HasSubstr("namespace matchstick_2_a {"));
}

struct Homemade final : Layer {
  Index output_width() const override { return 1; }
  bool supports(Device /*device*/, Scalar /*scalar*/) const override { return true; }
  void forward(const Pass& pass) override { ops::copy(pass.stream, pass.output, pass.input); }
  void backward(const Pass& pass, ConstView output_gradient, View input_gradient) override {
    ops::copy(pass.stream, input_gradient, output_gradient);
  }
};

TEST_F(Export, RefusesAUsersLayerAndOtherFormats) {
  register_layer("homemade", {}, [](const Spec&, Index) { return std::make_unique<Homemade>(); });
  train("own", {{"mass"}, {"x"}, R"({"type": "dense", "units": 1}, "homemade")"});
  for (const auto& [file, message] : {std::pair{"m.onnx", R"("homemade")"},
                                      {"m.hpp", R"("homemade")"},
                                      {"m.pt", "must end in .onnx or .hpp"}}) {
    const Outcome outcome = run(folder, std::string("matchstick export own --output ") + file);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.error, HasSubstr(message));
    EXPECT_FALSE(fs::exists(folder / file));
  }
}

}  // namespace
}  // namespace matchstick::test
