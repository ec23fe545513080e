#include "core/src/config/settings.hpp"

#include "core/src/config/defaults.hpp"
#include "core/src/config/json.hpp"
#include "core/src/files.hpp"
#include "layers/src/losses.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

fs::path read_path(const Node& node, const fs::path& folder) {
  if (!node.json().is_string() || node.text().empty()) node.reject_type("a path");
  std::error_code unreachable;
  const fs::path path = fs::absolute(folder / node.text());
  const fs::path parent = fs::weakly_canonical(path.parent_path(), unreachable);
  return unreachable ? path : parent / path.filename();
}

std::optional<bool> read_header(const Node& block, std::optional<bool> fallback) {
  const std::optional<Node> node = block.find("header");
  if (!node) return fallback;
  if (node->json() == "auto") return std::nullopt;
  if (!node->json().is_boolean()) node->reject_type(R"(true, false or "auto")");
  return node->json().get<bool>();
}

Source read_source(const Node& node, const fs::path& folder, std::optional<bool> header) {
  if (!node.json().is_object()) return {read_path(node, folder), {}, header};
  if (node.json().contains("inputs") || node.json().contains("targets")) {
    node.allow_keys({"inputs", "targets", "header"});
    return {read_path(node.at("inputs"), folder), read_path(node.at("targets"), folder),
            read_header(node, header)};
  }
  node.allow_keys({"path", "header", "inputs", "targets"});
  return {read_path(node.at("path"), folder), {}, read_header(node, header)};
}

std::vector<ColumnReference> read_target(const Node& node) {
  std::vector<ColumnReference> columns;
  for (const Node& item : node.json().is_array() ? node.items() : std::vector{node}) {
    if (item.json().is_string()) {
      columns.emplace_back(item.text());
    } else if (item.json().is_number()) {
      columns.emplace_back(std::get<Index>(item.as({.fallback = 0, .minimum = 0})));
    } else {
      item.reject_type("a column's name or index");
    }
  }
  return columns;
}

DataSettings read_data(const Node& block, const fs::path& folder) {
  block.allow_keys(
      {"train", "validation", "split_seed", "test", "target", "task", "preprocess", "header"});
  DataSettings data;
  const std::optional<bool> header = read_header(block, std::nullopt);
  if (const auto node = block.find("train")) data.train = read_source(*node, folder, header);
  if (const auto node = block.find("test")) data.test = read_source(*node, folder, header);
  if (const auto node = block.find("validation"); node && node->json().is_number()) {
    data.validation_share = std::get<double>(
        node->as({.fallback = 0.0, .minimum = 0, .maximum = 1, .excludes_maximum = true}));
  } else if (node && node->json().is_boolean()) {
    node->reject_type("a share, a file, or 0 for none");
  } else if (node) {
    data.validation = read_source(*node, folder, header);
  }
  if (const auto node = block.find("split_seed")) {
    data.split_seed = std::get<Index>(node->as({.fallback = 0, .minimum = 0}));
  }
  if (const auto node = block.find("target")) data.target = read_target(*node);
  if (const auto node = block.find("task"); node && node->json() != "auto") {
    data.task = task_named(node->text(task_names()));
  }
  if (const auto node = block.find("preprocess")) {
    data.preprocess = node->text({"auto", "standard", "none"});
  }
  return data;
}

void read_training_blocks(const Node& root, Settings& settings) {
  const Json empty = Json::object();
  const auto block = [&](const char* key) { return root.find(key).value_or(Node(empty, key)); };

  const Spec optimizer = recipe::optimizer();
  settings.optimizer = block("optimizer").spec("an optimizer", optimizer_catalog(), &optimizer);
  if (settings.optimizer.type == "sgd" && settings.optimizer.flag("nesterov") &&
      settings.optimizer.number("momentum") == 0) {
    reject("optimizer.nesterov: needs a momentum above 0");
  }

  const Spec schedule = recipe::schedule();
  const Node schedule_block = block("schedule");
  settings.schedule = schedule_block.spec("a schedule", schedule_catalog(), &schedule);
  if (schedule_block.json().is_string() || schedule_block.find("type")) {
    settings.schedule.options.try_emplace("warmup_steps", 0);
  }

  settings.training = block("training").options({"training"}, training_options());
  if (const std::string& device = settings.training.text("device"); device != "auto") {
    naming("training.device", [&] { return Device::parse(device); });
  }
}

Json source_json(const Source& source) {
  Json json = source.targets.empty() ? Json{{"path", source.path}}
                                     : Json{{"inputs", source.path}, {"targets", source.targets}};
  if (source.header) json["header"] = *source.header;
  return json;
}

Json data_json(const DataSettings& data) {
  Json json;
  if (data.train) json["train"] = source_json(*data.train);
  json["validation"] =
      data.validation ? source_json(*data.validation) : Json(data.validation_share);
  json["split_seed"] = data.split_seed;
  if (data.test) json["test"] = source_json(*data.test);
  for (const ColumnReference& column : data.target) {
    json["target"].push_back(std::visit([](const auto& plain) { return Json(plain); }, column));
  }
  if (data.target.size() == 1) json["target"] = Json(json["target"][0]);
  json["task"] = data.task ? name_of(*data.task) : "auto";
  json["preprocess"] = data.preprocess;
  return json;
}

}  // namespace

Task task_named(const std::string& name) {
  return static_cast<Task>(std::ranges::find(task_names(), name) - task_names().begin());
}

Settings read_settings(std::string_view json, const fs::path& folder) {
  const Json document = parse_json(json);
  const Node root(document, "");
  root.allow_keys({"data", "model", "loss", "optimizer", "schedule", "training", "output"});
  Settings settings;
  if (const auto block = root.find("data")) settings.data = read_data(*block, folder);
  if (const auto block = root.find("model")) {
    block->allow_keys({"layers", "weights"});
    if (const auto node = block->find("layers")) settings.layers = read_layers(*node);
    if (const auto node = block->find("weights")) settings.weights = read_path(*node, folder);
  }
  if (const auto node = root.find("loss")) settings.loss = node->spec("a loss", loss_catalog());
  read_training_blocks(root, settings);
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
