#include "core/src/config/settings.hpp"

#include "core/src/config/data_json.hpp"
#include "core/src/config/defaults.hpp"
#include "core/src/support/files.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

void read_training_blocks(const JsonNode& root, Settings& settings) {
  const Json empty = Json::object();
  const auto block = [&](const char* key) { return root.find(key).value_or(JsonNode(empty, key)); };

  const Spec optimizer = recipe::optimizer();
  settings.optimizer = block("optimizer").spec("an optimizer", optimizer_catalog(), &optimizer);
  if (settings.optimizer.type == "sgd" && settings.optimizer.flag("nesterov") &&
      settings.optimizer.number("momentum") == 0) {
    reject("optimizer.nesterov: needs a momentum above 0");
  }

  const Spec schedule = recipe::schedule();
  const JsonNode schedule_block = block("schedule");
  settings.schedule = schedule_block.spec("a schedule", schedule_catalog(), &schedule);
  if (schedule_block.json().is_string() || schedule_block.find("type")) {
    settings.schedule.options.try_emplace("warmup_steps", 0);
  }

  settings.training = block("training").options({"training"}, training_options());
  if (const std::string& device = settings.training.text("device"); device != "auto") {
    with_context("training.device", [&] { return Device::parse(device); });
  }
}

}  // namespace

Settings read_settings(std::string_view json, const fs::path& folder) {
  const Json document = parse_json(json);
  const JsonNode root(document, "");
  root.allow_keys(
      {"$schema", "data", "model", "loss", "optimizer", "schedule", "training", "sweep", "output"});
  Settings settings;
  if (const auto block = root.find("data")) settings.data = read_data(*block, folder);
  if (const auto block = root.find("model")) {
    block->allow_keys({"layers", "weights"});
    if (const auto node = block->find("layers")) settings.layers = read_layers(*node);
    if (const auto node = block->find("weights")) settings.weights = read_path(*node, folder);
  }
  if (const auto node = root.find("loss")) settings.loss = node->spec("a loss", loss_catalog());
  read_training_blocks(root, settings);
  if (const auto node = root.find("sweep")) settings.sweep = read_sweep(*node);
  if (const auto node = root.find("output")) settings.output = read_path(*node, folder);
  return settings;
}

std::string settings_json(const Settings& settings) {
  Json json{{"data", data_json(settings.data)}};
  if (!settings.layers.empty()) json["model"]["layers"] = layers_json(settings.layers);
  json["model"]["weights"] = settings.weights.empty() ? Json() : Json(settings.weights);
  if (settings.loss) json["loss"] = spec_json(*settings.loss);
  json["optimizer"] = spec_json(settings.optimizer);
  json["schedule"] = spec_json(settings.schedule);
  json["training"] = options_json(settings.training);
  if (!settings.training.has("patience")) json["training"]["patience"] = nullptr;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace matchstick::detail
