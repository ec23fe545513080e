#include "core/src/model/model_file.hpp"

#include "core/src/model/sealed_file.hpp"
#include "core/src/preprocess/preprocessor_json.hpp"
#include "core/src/preprocess/targets.hpp"
#include "core/src/support/files.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {
namespace {

namespace fs = std::filesystem;

std::string member_prefix(std::size_t member) { return fmt::format("members.{}.", member); }

/// An ensemble's tensors start with their member's number. A lone network's have nothing in front.
std::vector<NamedTensors> members_in(NamedTensors tensors) {
  std::vector<NamedTensors> members;
  for (NamedTensors next;
       !(next = take_prefixed(tensors, member_prefix(members.size()))).empty();) {
    members.push_back(std::move(next));
  }
  if (members.empty()) return {std::move(tensors)};
  if (!tensors.empty()) reject(R"(the tensor "{}" belongs to no member)", tensors.begin()->first);
  return members;
}

/// Reads what a run learnt about its model after the training.
void read_findings(StartingPoint& start, Preprocessor& preprocessor, const JsonNode& root) {
  if (const auto node = root.find("threshold")) {
    preprocessor.threshold =
        std::get<double>(node->as({.fallback = 0.5, .minimum = 0, .maximum = 1}));
  }
  if (const auto node = root.find("errors")) start.errors = read_error_model(*node, preprocessor);
  if (const auto node = root.find("average_row")) {
    for (const JsonNode& item : node->items())
      start.average_row.push_back(static_cast<float>(item.number()));
    if (std::ssize(start.average_row) != preprocessor.width())
      node->reject_type("a number for each input");
  }
}

StartingPoint read_matchstick_model(Safetensors file) {
  check_seal(file, model_format);
  Json document;
  for (const char* key : {"layers", "loss", "preprocessing", "labels"}) {
    document[key] = with_context(key, [&] { return parse_json(file.metadata[key]); });
  }
  for (const char* key : {"threshold", "errors", "average_row"}) {
    if (!file.metadata.contains(key)) continue;
    document[key] = with_context(key, [&] { return parse_json(file.metadata[key]); });
  }
  const JsonNode root(document, "");
  Preprocessor preprocessor = read_preprocessor(root.at("preprocessing"), root.at("labels"));
  // Prediction needs no loss, so a model opens in a program that hasn't registered its own.
  const JsonNode saved_loss = root.at("loss");
  const std::string loss_type =
      saved_loss.json().is_string() ? saved_loss.text() : saved_loss.at("type").text();
  const bool knows_loss = loss_catalog().contains(loss_type);
  const Spec loss = knows_loss ? saved_loss.spec("a loss", loss_catalog()) : Spec{"mse"};
  preprocessor.quantiles = quantiles_of(loss);
  Architecture architecture = make_architecture(
      read_layers(root.at("layers")), loss, preprocessor.width(), output_width(preprocessor, loss));
  if (!knows_loss) {
    architecture.loss = {loss_type};
    const Json options = saved_loss.json().is_object() ? saved_loss.json() : Json::object();
    for (const auto& [name, value] : options.items()) {
      if (name != "type") architecture.loss.options[name] = saved_loss.at(name).option_value();
    }
  }
  StartingPoint start{.members = members_in(std::move(file.tensors))};
  for (const NamedTensors& weights : start.members) architecture.graph.check_tensors(weights);
  read_findings(start, preprocessor, root);
  start.architecture = std::move(architecture);
  start.preprocessor = std::move(preprocessor);
  return start;
}

ModelData model_of(StartingPoint start) {
  return {std::move(*start.architecture), std::move(*start.preprocessor), std::move(start.members),
          std::move(start.average_row), std::move(start.errors)};
}

}  // namespace

std::optional<double> ModelData::threshold() const {
  if (!preprocessor.has_binary_outputs()) return std::nullopt;
  return preprocessor.threshold.value_or(decision_threshold(architecture.loss));
}

StartingPoint load_starting_point(const fs::path& path) {
  std::error_code ignored;
  const fs::path name = fs::is_directory(path, ignored) ? path / model_file_name : path;
  const std::string bytes = read_file(name);
  return with_context(name.string(), [&] {
    Safetensors file = parse_safetensors(bytes);
    if (is_sealed(file)) return read_matchstick_model(std::move(file));
    StartingPoint start{.members = {NamedTensors()}};
    for (auto& [key, tensor] : file.tensors) {  // PyTorch's nn.Sequential says just "0.weight"
      const std::string full = key.starts_with("layers.") ? key : "layers." + key;
      if (!start.members[0].emplace(full, std::move(tensor)).second) {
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
  return model_of(std::move(start));
}

ModelData parse_model(const std::string& bytes) {
  return model_of(read_matchstick_model(parse_safetensors(bytes)));
}

std::string names_text(const std::vector<std::string>& names) { return Json(names).dump(); }

std::string model_bytes(const ModelData& model) {
  Safetensors contents{{{"layers", layers_json(model.architecture.layers).dump()},
                        {"loss", spec_json(model.architecture.loss).dump()},
                        {"preprocessing", preprocessor_json(model.preprocessor).dump()},
                        {"labels", names_text(model.preprocessor.labels)}}};
  if (const auto threshold = model.preprocessor.threshold)
    contents.metadata["threshold"] = Json(*threshold).dump();
  if (!model.errors.targets.empty())
    contents.metadata["errors"] = error_model_json(model.errors).dump();
  if (!model.average_row.empty()) {
    contents.metadata["average_row"] = fmt::format("[{}]", fmt::join(model.average_row, ","));
  }
  for (std::size_t k = 0; k < model.members.size(); ++k) {
    const std::string prefix = model.members.size() > 1 ? member_prefix(k) : "";
    for (const auto& [name, tensor] : model.members[k]) contents.tensors[prefix + name] = tensor;
  }
  return sealed_bytes(std::move(contents), model_format);
}

}  // namespace matchstick::detail
