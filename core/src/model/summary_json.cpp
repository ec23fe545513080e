#include "core/src/model/summary_json.hpp"

#include "core/src/config/json.hpp"

namespace matchstick {
namespace {

using detail::Json;

Json json_of(const Scores& scores) {
  Json json{{"rows", scores.rows}, {"loss", scores.loss}};
  for (const auto& [name, score] : {std::pair{"accuracy", scores.accuracy},
                                    {"f1", scores.f1},
                                    {"auc", scores.auc},
                                    {"rmse", scores.rmse},
                                    {"mae", scores.mae},
                                    {"r2", scores.r2}}) {
    if (score) json[name] = *score;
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
  return json.dump(2) + "\n";
}

std::string detail::scores_json(const Scores& scores) { return json_of(scores).dump(2) + "\n"; }

std::string detail::history_line(const EpochReport& report) {
  Json json{{"epoch", report.epoch},
            {"steps", report.steps},
            {"learning_rate", report.learning_rate},
            {"train", {{"loss", report.loss}}}};
  if (report.validation) json["validation"] = json_of(*report.validation);
  return json.dump() + "\n";
}

}  // namespace matchstick
