#include "core/src/experiment/checkpoint.hpp"

#include <algorithm>
#include <utility>

#include "core/src/config/json.hpp"
#include "core/src/model/sealed_file.hpp"
#include "core/src/model/summary_json.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

/// The file has a single tensor, so that there can be any number of members. It has the sets that
/// each member holds in this order, and each set's tensors in the order of their names.
constexpr std::array tensor_sets{std::pair{"best", &MemberState::best},
                                 std::pair{"current", &MemberState::current},
                                 std::pair{"first_moments", &MemberState::first_moments},
                                 std::pair{"second_moments", &MemberState::second_moments},
                                 std::pair{"average", &MemberState::average}};

/// Takes a network's weights from the front of `rest`.
NamedTensors take_weights(std::span<const float>& rest, const Architecture& architecture) {
  NamedTensors weights = architecture.graph.tensor_shapes();
  for (auto& [name, tensor] : weights) {
    Index size = 1;
    for (const Index dimension : tensor.dimensions) size *= dimension;
    if (size > std::ssize(rest)) reject("has too few weights for the network");
    tensor.values.assign(rest.begin(), rest.begin() + size);
    rest = rest.subspan(size);
  }
  architecture.graph.check_tensors(weights);
  return weights;
}

Json progress_json(Index member, const MemberProgress& progress) {
  Json json{{"member", member},
            {"epochs", progress.epochs},
            {"rows", progress.rows},
            {"steps", progress.steps},
            {"loss_sum", progress.loss_sum},
            {"best_epoch", progress.best_epoch},
            {"history", history_text(progress.history)},
            {"failure", progress.failure}};
  if (progress.best_scores) json["best_scores"] = json_of(*progress.best_scores);
  return json;
}

MemberProgress read_progress(const JsonNode& node) {
  MemberProgress progress{.epochs = node.at("epochs").count(),
                          .rows = node.at("rows").count(),
                          .steps = node.at("steps").count(),
                          .loss_sum = node.at("loss_sum").number(),
                          .best_epoch = node.at("best_epoch").count(),
                          .history = parse_history(node.at("history").text()),
                          .failure = node.at("failure").text()};
  if (const auto scores = node.find("best_scores")) progress.best_scores = read_scores(*scores);
  return progress;
}

void check_fingerprint(Safetensors& file, const Fingerprint& fingerprint,
                       std::string_view refusal) {
  Fingerprint saved{file.metadata["config"]};
  const Json sums = parse_json(file.metadata["data"]);
  for (const auto& entry : sums.items())
    saved.checksums[entry.key()] = JsonNode(entry.value(), "data").text();
  std::vector<std::string> changes = changes_between(saved, fingerprint);
  if (changes.empty()) return;
  constexpr std::size_t max_shown = 6;
  if (changes.size() > max_shown) {
    changes.resize(max_shown);
    changes.emplace_back("and more");
  }
  throw InputError(fmt::format(fmt::runtime(refusal), fmt::join(changes, "; ")));
}

}  // namespace

std::string checkpoint_bytes(const Checkpoint& checkpoint, const Fingerprint& fingerprint,
                             bool published) {
  Safetensors file{{{"config", fingerprint.config}, {"data", Json(fingerprint.checksums).dump()}}};
  Json progress{
      {"seconds", checkpoint.seconds}, {"published", published}, {"members", Json::array()}};
  std::vector<float> values;
  for (const auto& [member, state] : checkpoint.members) {
    Json entry = progress_json(member, state.progress);
    if (state.gradient_peak > 0) entry["gradient_peak"] = state.gradient_peak;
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

Checkpoint parse_checkpoint(std::string bytes, const Fingerprint& fingerprint,
                            std::span<const Member> members, std::string_view refusal) {
  Safetensors file = parse_safetensors(std::exchange(bytes, {}));
  check_seal(file, checkpoint_format);
  check_fingerprint(file, fingerprint, refusal);
  const Json document = parse_json(file.metadata["progress"]);
  const JsonNode progress(document, "progress");
  Checkpoint checkpoint{
      .seconds = progress.at("seconds").number(),
      .published = std::get<bool>(progress.at("published").as({.fallback = false}))};
  std::span<const float> rest = file.tensors["values"].values;
  for (const JsonNode& node : progress.at("members").items()) {
    const Index member = node.at("member").count(std::ssize(members) - 1);
    MemberState& state = checkpoint.members[member] = {read_progress(node)};
    if (const auto peak = node.find("gradient_peak"))
      state.gradient_peak = static_cast<float>(peak->number());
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
