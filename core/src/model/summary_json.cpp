#include "core/src/model/summary_json.hpp"

#include <fmt/format.h>

#include "core/src/config/json.hpp"

namespace matchstick {
namespace {

using detail::Json;

Json json_of(const Scores& scores) {
  Json json{{"rows", scores.rows}, {"loss", scores.loss}};
  for (const auto& [name, score] : detail::named_scores) {
    if (const std::optional<double>& value = scores.*score) json[name] = *value;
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
  if (test) json["test"] = json_of(*test);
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

std::string detail::history_line(const EpochReport& report) {
  // Without `Json` where it can be, since a GPU waits for a line from each member.
  return fmt::format(
      R"({{{}"epoch":{},"steps":{},"learning_rate":{},"train":{{"loss":{}}}{}}})"
      "\n",
      report.member ? fmt::format(R"("member":{},)", *report.member) : "", report.epoch,
      report.steps, report.learning_rate, report.loss,
      report.validation ? R"(,"validation":)" + json_of(*report.validation).dump() : "");
}

}  // namespace matchstick
