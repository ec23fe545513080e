#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

detail::Settings settings_of(std::string_view json) { return detail::read_settings(json, "."); }

TEST(Config, ErrorsGiveTheKeysPathAndASuggestion) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"traning": {}})",
       R"(traning: "traning" is not a key of a config; did you mean "training"?)"},
      {R"({"training": {"epoch": 3}})",
       R"(training.epoch: "epoch" is not a key of training; did you mean "epochs"?)"},
      {R"({"training": {"type": "training"}})", "training.type"},
      {R"({"training": {"epochs": "3"}})",
       R"(training.epochs: must be a whole number, but is "3")"},
      {R"({"training": {"epochs": 2.5}})", "training.epochs: must be a whole number, but is 2.5"},
      {R"({"training": {"epochs": [1]}})",
       "training.epochs: must be a single value, but is a list"},
      {R"({"training": {"batch_size": 0}})", "training.batch_size: must be at least 1, but is 0"},
      {R"({"training": {"seed": 18446744073709551615}})", "training.seed: must be a whole number"},
      {R"({"training": {"precision": "fp8"}})",
       "training.precision: \"fp8\" is not one of the choices"},
      {R"({"training": {"device": "gpu"}})", R"(training.device: "gpu" is not a device)"},
      {R"({"training": 3})", "training: must be an object, but is 3"},
      {R"({"model": {"layers": ["dense", "tanh", {"type": "rellu"}]}})",
       R"(model.layers[2].type: "rellu" is not a layer; did you mean "relu"?)"},
      {R"({"model": {"layers": ["ReLU"]}})", R"(did you mean "relu"?)"},
      {R"({"model": {"layers": ["convolution"]}})", "choose from dense, dropout, "},
      {R"({"model": {"layers": [{"units": 3}]}})", "model.layers[0].type: is missing"},
      {R"({"model": {"layers": [{"type": "dense", "unit": 3}]}})", R"(model.layers[0].unit: )"},
      {R"({"model": {"layers": [{"type": "dense", "units": 1e12}]}})", "units: must be at most"},
      {R"({"model": {"layers": [{"type": "dropout", "rate": 1}]}})", "rate: must be below 1"},
      {R"({"model": {"layers": []}})", "model.layers: must have at least one layer"},
      {R"({"optimizer": {"type": "adam", "momentum": 0.9}})", "is not a key of adam"},
      {R"({"optimizer": {"type": "sgd", "nesterov": true}})", "needs a momentum above 0"},
      {R"({"loss": "crossentropy"})", R"(did you mean "cross_entropy"?)"},
      {R"({"data": {"validation": 1}})", "data.validation: must be below 1"},
      {R"({"data": {"train": {"inputs": "x.npy"}}})", "data.train.targets: is missing"},
      {R"({"data": {"train": "a.csv\u0000.gz"}})", "data.train: must be a path with no NUL"},
      {R"({"output": "runs\u0000/a"})", "output: must be a path with no NUL"},
      {R"({"data": {"target": [0, true]}})", "data.target[1]: must be a column's name or index"},
      {R"({"data": {"delimiter": "::"}})", "data.delimiter: must be one character"},
      {R"({"data": {"skip_rows": [0]}})", "data.skip_rows[0]: must be a line from 1"},
      {R"({"data": {"class_weights": "even"}})", R"(data.class_weights: must be "balanced" or)"},
      {R"({"data": {"class_weights": {"a": -1}}})", "data.class_weights.a: must be at least 0"},
      {R"({"data": {"label_map": {"1": "a", "1.0": "b"}}})", R"(has the label "1.0" twice)"},
      {R"({"loss": "mse", "loss": "mae"})", R"(the key "loss" is given twice)"},
      {"{\n\"loss\": mse}", "line 2"},
      {"[1]", "the top level: must be an object"},
      {std::string(10'000, '['), "nested more than"}};
  for (const auto& each : cases) EXPECT_REJECTS(Config::parse(each.first), each.second);
}

TEST(Config, RepeatedKeysAreFoundAtAnyDepthAndEveryValueIsKept) {
  const std::string text = R"({"a":[{"b":[1,{},[]],"c":null},{"b":"x"}],"c":{"a":true}})";
  EXPECT_EQ(detail::parse_json(text).dump(), text);
  EXPECT_REJECTS(detail::parse_json(R"([{"a": {}}, [{"b": [], "c": {"b": 1}, "b": 2}]])"),
                 R"(the key "b" is given twice)");
}

TEST(Config, ABlockWithoutATypeChangesTheRecipeAndOneWithATypeStartsFromPyTorch) {
  const Spec recipe = settings_of(R"({"optimizer": {"learning_rate": 0.1}})").optimizer;
  EXPECT_EQ(recipe.type, "adamw");
  EXPECT_EQ(recipe.number("learning_rate"), 0.1);
  EXPECT_EQ(recipe.number("weight_decay"), 0.5);
  EXPECT_FALSE(recipe.flag("decay_biases"));

  const Spec named = settings_of(R"({"optimizer": "adamw"})").optimizer;
  EXPECT_EQ(named.number("weight_decay"), 0.01);
  EXPECT_EQ(named.number("beta2"), 0.999);
  EXPECT_TRUE(named.flag("decay_biases"));

  const auto warmup = [](std::string_view json) {
    const Trainer trainer(Config::parse(json), StepPlan{1, 1, 200});
    return detail::read_settings(trainer.config()).schedule.integer("warmup_steps");
  };
  EXPECT_EQ(warmup(R"({"loss": "mse"})"), 10);
  EXPECT_EQ(warmup(R"({"loss": "mse", "schedule": "cosine"})"), 0);
}

TEST(Config, AllowsCommentsAndTakesPathsFromItsOwnFolder) {
  const Folder folder;
  const std::string file = folder.write("a.json", R"(// one
    {"data": {"train": "rows.csv" /* two */}, "training": {"patience": null, "epochs": 1e2}})");
  const detail::Settings settings = detail::read_settings(Config::load(file));
  EXPECT_EQ(settings.data.train.value_or(detail::Source()).path, folder / "rows.csv");
  EXPECT_EQ(settings.training.integer("epochs"), 100);
  EXPECT_FALSE(settings.training.has("patience"));
  EXPECT_REJECTS(Config::load(folder / "b.json"), "b.json: No such file");
  EXPECT_REJECTS(Config::load(file, {"training.epoch=1"}), "a.json: training.epoch");
  EXPECT_REJECTS(Config::load(file, {"training.epochs"}), "KEY=VALUE");
}

TEST(Config, SetReachesAnyKeyAndChangesNothingIfItFails) {
  Config config = Config::parse(R"({"optimizer": "sgd", "model": {"layers": ["dense", "relu"]}})");
  config.set("optimizer.momentum", "0.5")
      .set("model.layers[0].units", "7")
      .set("model.layers.1", "tanh");
  EXPECT_REJECTS(config.set("model.layers[2]", "relu"), "no item 2");
  EXPECT_REJECTS(config.set("optimizer.momentum", "fast"), "must be a number");
  EXPECT_REJECTS(config.set("optimizer.momentum.x", "1"), "has no keys");
  EXPECT_REJECTS(config.set("loss", R"({"type": mse})"), "not valid JSON");
  const detail::Settings settings = detail::read_settings(config);
  EXPECT_EQ(settings.optimizer.type, "sgd");
  EXPECT_EQ(settings.optimizer.number("momentum"), 0.5);
  EXPECT_EQ(settings.layers, (std::vector<Spec>{{"dense", {{"units", 7}}}, {"tanh"}}));
}

}  // namespace
}  // namespace matchstick::test
