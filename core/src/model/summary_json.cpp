#include "core/src/model/summary_json.hpp"

#include <cmath>
#include <sstream>

#include "core/src/config/named_scores.hpp"

namespace matchstick {

using detail::Json;

Json detail::json_of(const Scores& scores) {
  Json json{{"rows", scores.rows}, {"loss", scores.loss}};
  for (const NamedScore& named : named_scores) {
    if (const std::optional<double>& value = scores.*named.score) json[named.name] = *value;
  }
  for (const TargetScores& target : scores.per_target) {
    Json& entry = json["per_target"][target.name] = {{"rmse", target.rmse}, {"mae", target.mae}};
    if (target.r2) entry["r2"] = *target.r2;
  }
  if (!scores.confusion.empty()) {
    json["confusion"] = {{"labels", scores.labels}, {"counts", scores.confusion}};
  }
  if (scores.baseline) {
    Json& baseline = json["baseline"] = json_of(*scores.baseline);
    baseline.erase("rows");
    baseline.erase("loss");
  }
  if (scores.spread) {
    json["spread"] = json_of(*scores.spread);
    json["spread"].erase("rows");
  }
  return json;
}

namespace {

using detail::json_of;
using detail::JsonNode;

/// JSON writes a number that is not finite as null.
double number_or_nan(const JsonNode& node, const char* key) {
  const std::optional<JsonNode> value = node.find(key);
  return value ? value->number() : NAN;
}

std::optional<double> optional_number(const JsonNode& node, const char* key) {
  if (!node.json().contains(key)) return std::nullopt;
  return number_or_nan(node, key);
}

Json epoch_json(const EpochReport& report) {
  Json json;
  if (report.member) json["member"] = *report.member;
  json["epoch"] = report.epoch;
  json["steps"] = report.steps;
  json["learning_rate"] = report.learning_rate;
  json["train"]["loss"] = report.loss;
  if (report.validation) json["validation"] = json_of(*report.validation);
  return json;
}

Json json_of(const MemberSummary& member) {
  Json json{{"seed", member.seed}, {"epochs", member.epochs}, {"best_epoch", member.best_epoch}};
  if (member.validation) json["validation"] = json_of(*member.validation);
  if (!member.failure.empty()) json["failure"] = member.failure;
  return json;
}

}  // namespace

std::string Summary::json() const {
  Json json{{"device", device},
            {"engine", engine},
            {"precision", precision},
            {"epochs", epochs},
            {"best_epoch", best_epoch},
            {"steps", steps},
            {"train_seconds", train_seconds},
            {"train", json_of(train)}};
  if (validation) json["validation"] = json_of(*validation);
  if (!validation_caveat.empty()) json["validation_caveat"] = validation_caveat;
  if (test) json["test"] = json_of(*test);
  if (!metric.empty()) json["metric"] = metric;
  if (temperature) json["temperature"] = *temperature;
  if (threshold) json["threshold"] = *threshold;
  for (const MemberSummary& member : members) json["members"].push_back(json_of(member));
  if (!leaderboard.empty()) {
    Json& sweep =
        json["sweep"] = {{"candidates", leaderboard.size()}, {"winner", leaderboard[0].number}};
    for (const auto& [key, value] : leaderboard[0].values) {
      sweep["values"][key] = Json::accept(value) ? Json::parse(value) : Json(value);
    }
  }
  return json.dump(2) + "\n";
}

std::string detail::scores_json(const Scores& scores) { return json_of(scores).dump(2) + "\n"; }

Scores detail::read_scores(const JsonNode& node) {
  Scores scores{.rows = node.at("rows").count(), .loss = number_or_nan(node, "loss")};
  for (const NamedScore& named : named_scores)
    scores.*named.score = optional_number(node, named.name);
  if (const std::optional<JsonNode> targets = node.find("per_target")) {
    for (const auto& entry : targets->json().items()) {
      const JsonNode target(entry.value(), targets->path());
      scores.per_target.push_back({entry.key(), number_or_nan(target, "rmse"),
                                   number_or_nan(target, "mae"), optional_number(target, "r2")});
    }
  }
  return scores;
}

std::string detail::history_text(std::span<const EpochReport> history) {
  std::string text;
  for (const EpochReport& report : history) text.append(epoch_json(report).dump()).push_back('\n');
  return text;
}

std::vector<EpochReport> detail::parse_history(const std::string& text) {
  std::vector<EpochReport> history;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const Json json = parse_json(line);
    const JsonNode node(json, "history");
    EpochReport report{.epoch = node.at("epoch").count(),
                       .steps = node.at("steps").count(),
                       .loss = number_or_nan(node.at("train"), "loss"),
                       .learning_rate = number_or_nan(node, "learning_rate")};
    if (const auto member = node.find("member")) report.member = member->count();
    if (const auto scores = node.find("validation")) report.validation = read_scores(*scores);
    history.push_back(std::move(report));
  }
  return history;
}

}  // namespace matchstick
