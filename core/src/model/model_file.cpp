#include "core/src/model/model_file.hpp"

#include "core/src/config/json.hpp"
#include "core/src/config/settings.hpp"
#include "core/src/data/csv.hpp"
#include "core/src/files.hpp"
#include "core/src/model/safetensors.hpp"
#include "layers/src/losses.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_version = "1";

Json columns_json(const std::vector<Column>& columns) {
  Json list = Json::array();
  for (const Column& column : columns) {
    list.push_back({{"name", column.name}, {"offset", column.offset}, {"scale", column.scale}});
  }
  return list;
}

Json preprocessor_json(const Preprocessor& preprocessor) {
  return {{"task", name_of(preprocessor.task)},
          {"has_header", preprocessor.has_header},
          {"inputs", columns_json(preprocessor.inputs)},
          {"targets", columns_json(preprocessor.targets)},
          {"target_positions", preprocessor.target_positions}};
}

double number_of(const Node& node) { return std::get<double>(node.as({.fallback = 0.0})); }

std::vector<Column> read_columns(const Node& list) {
  std::vector<Column> columns;
  for (const Node& item : list.items()) {
    columns.push_back(
        {item.at("name").text(), number_of(item.at("offset")), number_of(item.at("scale"))});
  }
  return columns;
}

Preprocessor read_preprocessor(const Node& block, const Node& labels) {
  Preprocessor result{task_named(block.at("task").text(task_names())),
                      std::get<bool>(block.at("has_header").as({.fallback = false})),
                      read_columns(block.at("inputs")), read_columns(block.at("targets"))};
  const auto width = static_cast<double>(result.inputs.size() + result.targets.size());
  for (const Node& item : block.at("target_positions").items()) {
    result.target_positions.push_back(
        std::get<Index>(item.as({.fallback = 0, .minimum = 0, .maximum = width - 1})));
  }
  for (const Node& item : labels.items()) {
    const std::optional<double> label = number_in(item.text());
    if (!label) item.reject_type("a number in quotes");
    result.labels.push_back(*label);
  }
  if (result.task == Task::classification &&
      (result.targets.size() != 1 || result.labels.size() < 2 ||
       !std::ranges::is_sorted(result.labels))) {
    reject("a classifier needs one target, and two or more labels in rising order");
  }
  return result;
}

StartingPoint read_matchstick_model(Safetensors file) {
  if (const std::string& version = file.metadata["format_version"]; version != format_version) {
    reject(R"(has the format version "{}", but this Matchstick reads only version {}; upgrade it)",
           version, format_version);
  }
  Json document;
  for (const char* key : {"layers", "loss", "preprocessing", "labels"}) {
    document[key] = naming(key, [&] { return parse_json(file.metadata[key]); });
  }
  const Node root(document, "");
  Preprocessor preprocessor = read_preprocessor(root.at("preprocessing"), root.at("labels"));
  const Spec loss = root.at("loss").spec("a loss", loss_catalog());
  Architecture architecture =
      make_architecture(read_layers(root.at("layers")), loss, std::ssize(preprocessor.inputs),
                        output_width(preprocessor, loss));
  check_weights(architecture, file.tensors);
  return {std::move(file.tensors), std::move(architecture), std::move(preprocessor)};
}

}  // namespace

Index output_width(const Preprocessor& preprocessor, const Spec& loss) {
  if (preprocessor.task != Task::classification) return std::ssize(preprocessor.targets);
  const Index classes = std::ssize(preprocessor.labels);
  return classes == 2 && loss.type != "cross_entropy" ? 1 : classes;
}

StartingPoint load_starting_point(const fs::path& path) {
  std::error_code ignored;
  const fs::path name = fs::is_directory(path, ignored) ? path / model_file_name : path;
  const std::string bytes = read_file(name);
  return naming(name.string(), [&] {
    Safetensors file = parse_safetensors(bytes);
    if (file.metadata["format"] == "matchstick") return read_matchstick_model(std::move(file));
    StartingPoint start;
    for (auto& [key, tensor] : file.tensors) {  // PyTorch's nn.Sequential says just "0.weight"
      const std::string full = key.starts_with("layers.") ? key : "layers." + key;
      if (!start.weights.emplace(full, std::move(tensor)).second) {
        reject(R"(has two tensors for "{}")", full);
      }
    }
    return start;
  });
}

ModelData load_model(const fs::path& path) {
  StartingPoint start = load_starting_point(path);
  if (!start.architecture || !start.preprocessor) {
    reject(
        "{}: holds tensors but no Matchstick model; a config can start from them with "
        "model.weights",
        path.string());
  }
  return {std::move(*start.architecture), std::move(*start.preprocessor), std::move(start.weights)};
}

void save_model(const ModelData& model, const fs::path& file) {
  const bool classes = model.preprocessor.task == Task::classification;
  const Json labels = classes ? Json(model.preprocessor.output_names()) : Json::array();
  const Safetensors contents{{{"format", "matchstick"},
                              {"format_version", std::string(format_version)},
                              {"layers", layers_json(model.architecture.layers).dump()},
                              {"loss", spec_json(model.architecture.loss).dump()},
                              {"preprocessing", preprocessor_json(model.preprocessor).dump()},
                              {"labels", labels.dump()}},
                             model.weights};
  write_file(file, safetensors_bytes(contents));
}

}  // namespace matchstick::detail
