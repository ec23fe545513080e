#include "core/src/training/checkpoint.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/src/config/json.hpp"
#include "core/src/model/sealed_file.hpp"
#include "core/src/model/summary_json.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// The file's one tensor has the values of those that each member holds, in this order, and within
/// each in the order of their names. So there may be any number of members.
constexpr std::array tensor_sets{std::pair{"best", &MemberState::best},
                                 std::pair{"current", &MemberState::current},
                                 std::pair{"first_moments", &MemberState::first_moments},
                                 std::pair{"second_moments", &MemberState::second_moments}};

/// Takes a network's weights from the front of `rest`.
NamedTensors take_weights(std::span<const float>& rest, const Architecture& architecture) {
  NamedTensors weights = shapes_of(architecture);
  for (auto& [name, tensor] : weights) {
    Index size = 1;
    for (const Index dimension : tensor.dimensions) size *= dimension;
    if (size > std::ssize(rest)) reject("has too few weights for the network");
    tensor.values.assign(rest.begin(), rest.begin() + size);
    rest = rest.subspan(size);
  }
  check_weights(architecture, weights);
  return weights;
}

Index count_at(const JsonNode& node, const char* key, double most = 0x1p62) {
  return std::get<Index>(node.at(key).as({.fallback = 0, .minimum = 0, .maximum = most}));
}

double number_at(const JsonNode& node, const char* key) {
  return std::get<double>(node.at(key).as({.fallback = 0.0}));
}

Json position_json(Index member, const Position& at) {
  Json json{{"member", member},      {"epochs", at.epochs},     {"rows", at.rows},
            {"steps", at.steps},     {"loss_sum", at.loss_sum}, {"best_epoch", at.best_epoch},
            {"history", at.history}, {"failure", at.failure}};
  if (!at.best_scores) return json;
  Json& scores =
      json["best_scores"] = {{"rows", at.best_scores->rows}, {"loss", at.best_scores->loss}};
  for (const auto& [name, score] : named_scores) {
    if (const std::optional<double> value = *at.best_scores.*score; value && std::isfinite(*value))
      scores[name] = *value;
  }
  return json;
}

Position read_position(const JsonNode& node) {
  Position at{.epochs = count_at(node, "epochs"),
              .rows = count_at(node, "rows"),
              .steps = count_at(node, "steps"),
              .loss_sum = number_at(node, "loss_sum"),
              .best_epoch = count_at(node, "best_epoch"),
              .history = node.at("history").text(),
              .failure = node.at("failure").text()};
  if (const auto scores = node.find("best_scores")) {
    at.best_scores = {.rows = count_at(*scores, "rows"), .loss = number_at(*scores, "loss")};
    for (const auto& [name, score] : named_scores) {
      if (scores->find(name)) *at.best_scores.*score = number_at(*scores, name);
    }
  }
  return at;
}

void check_identity(Safetensors& file, const Identity& identity, std::string_view refusal) {
  Identity saved{file.metadata["config"]};
  const Json sums = parse_json(file.metadata["data"]);
  for (const auto& entry : sums.items())
    saved.data[entry.key()] = JsonNode(entry.value(), "data").text();
  std::vector<std::string> changes = changes_between(saved, identity);
  if (changes.empty()) return;
  constexpr std::size_t max_shown = 6;
  if (changes.size() > max_shown) {
    changes.resize(max_shown);
    changes.emplace_back("and more");
  }
  throw InputError(fmt::format(fmt::runtime(refusal), fmt::join(changes, "; ")));
}

}  // namespace

std::string checkpoint_bytes(const Checkpoint& checkpoint, const Identity& identity) {
  Safetensors file{{{"config", identity.config}, {"data", Json(identity.data).dump()}}};
  Json progress{{"seconds", checkpoint.seconds},
                {"published", checkpoint.published},
                {"members", Json::array()}};
  std::vector<float> values;
  for (const auto& [member, state] : checkpoint.members) {
    Json entry = position_json(member, state.at);
    for (const auto& [name, set] : tensor_sets) {
      if (!(state.*set).empty()) entry["holds"].push_back(name);
      for (const auto& [key, tensor] : state.*set)
        values.insert(values.end(), tensor.values.begin(), tensor.values.end());
    }
    progress["members"].push_back(std::move(entry));
  }
  if (!values.empty()) file.tensors["values"] = {{std::ssize(values)}, std::move(values)};
  file.metadata["progress"] = progress.dump();
  return sealed_bytes(std::move(file), checkpoint_format);
}

Checkpoint parse_checkpoint(std::string bytes, const Identity& identity,
                            std::span<const Member> members, std::string_view refusal) {
  Safetensors file = parse_safetensors(std::exchange(bytes, {}));
  check_seal(file, checkpoint_format);
  check_identity(file, identity, refusal);
  const Json document = parse_json(file.metadata["progress"]);
  const JsonNode progress(document, "progress");
  Checkpoint checkpoint{
      .seconds = number_at(progress, "seconds"),
      .published = std::get<bool>(progress.at("published").as({.fallback = false}))};
  std::span<const float> rest = file.tensors["values"].values;
  for (const JsonNode& node : progress.at("members").items()) {
    const Index member = count_at(node, "member", static_cast<double>(members.size() - 1));
    MemberState& state = checkpoint.members[member] = {read_position(node)};
    const Json holds = node.json().value("holds", Json::array());
    for (const auto& [name, set] : tensor_sets) {
      if (std::count(holds.begin(), holds.end(), name) > 0)
        state.*set = take_weights(rest, members[member].plan->architecture);
    }
  }
  if (!rest.empty()) reject("has too many weights for the network");
  return checkpoint;
}

}  // namespace matchstick::detail
