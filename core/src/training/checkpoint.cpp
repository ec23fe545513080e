#include "core/src/training/checkpoint.hpp"

#include "core/src/config/json.hpp"
#include "core/src/files.hpp"
#include "core/src/model/sealed_file.hpp"

namespace matchstick::detail {
namespace {

/// Each set of tensors, and what its names start with in the file.
auto groups_of(Checkpoint& checkpoint) {
  return std::array<std::pair<std::string, Weights*>, 4>{
      {{"current.", &checkpoint.learner.weights},
       {"first_moment.", &checkpoint.learner.first_moments},
       {"second_moment.", &checkpoint.learner.second_moments},
       {"best.", &checkpoint.best}}};
}

Checkpoint read_checkpoint(Safetensors file) {
  check_seal(file, checkpoint_format);
  Checkpoint checkpoint{.identity = {file.metadata["config"]}};
  const Json document = parse_json(file.metadata["position"]);
  const Node node(document, "position");
  const auto count = [&](const char* key) {
    return std::get<Index>(node.at(key).as({.fallback = 0, .minimum = 0}));
  };
  const auto number = [&](const char* key) {
    return std::get<double>(node.at(key).as({.fallback = 0.0}));
  };
  checkpoint.position = {.epochs = count("epochs"),
                         .rows = count("rows"),
                         .loss_sum = number("loss_sum"),
                         .best_epoch = count("best_epoch"),
                         .seconds = number("seconds"),
                         .history = file.metadata["history"],
                         .published = std::get<bool>(node.at("published").as({.fallback = false}))};
  if (node.find("best_loss")) checkpoint.position.best_loss = number("best_loss");
  checkpoint.learner.steps = count("steps");

  const Json sums = parse_json(file.metadata["data"]);
  for (const auto& entry : sums.items()) {
    checkpoint.identity.data[entry.key()] = Node(entry.value(), "data").text();
  }
  for (auto& [name, tensor] : file.tensors) {
    for (const auto& [start, group] : groups_of(checkpoint)) {
      if (name.starts_with(start)) std::swap((*group)[name.substr(start.size())], tensor);
    }
  }
  return checkpoint;
}

}  // namespace

std::string checkpoint_bytes(Checkpoint checkpoint) {
  const Position& at = checkpoint.position;
  const Json position{{"epochs", at.epochs},
                      {"rows", at.rows},
                      {"steps", checkpoint.learner.steps},
                      {"loss_sum", at.loss_sum},
                      {"best_epoch", at.best_epoch},
                      {"best_loss", at.best_loss ? Json(*at.best_loss) : Json()},
                      {"seconds", at.seconds},
                      {"published", at.published}};
  Safetensors file{{{"config", checkpoint.identity.config},
                    {"data", Json(checkpoint.identity.data).dump()},
                    {"position", position.dump()},
                    {"history", at.history}}};
  for (const auto& [start, group] : groups_of(checkpoint)) {
    for (auto& [name, tensor] : *group) file.tensors[start + name] = std::move(tensor);
  }
  return sealed_bytes(std::move(file), checkpoint_format);
}

Checkpoint load_checkpoint(const std::filesystem::path& file, const Identity& identity,
                           const Architecture& architecture) {
  std::string bytes = read_file(file);
  return naming(file.string(), [&] {
    Checkpoint checkpoint = read_checkpoint(parse_safetensors(std::exchange(bytes, {})));
    if (auto changes = changes_between(checkpoint.identity, identity); !changes.empty()) {
      constexpr std::size_t most_shown = 6;
      if (changes.size() > most_shown) {
        changes.resize(most_shown);
        changes.emplace_back("and more");
      }
      reject("can't resume, since {}; undo that, or start afresh with --overwrite",
             fmt::join(changes, "; "));
    }
    for (const auto& [start, group] : groups_of(checkpoint)) {
      if (!group->empty() || start == "current.") check_weights(architecture, *group);
    }
    return checkpoint;
  });
}

}  // namespace matchstick::detail
