#include "core/src/training/run_folder.hpp"

#include "core/src/config/json.hpp"
#include "core/src/files.hpp"

namespace matchstick {
namespace {

namespace fs = std::filesystem;
using detail::Json;

constexpr std::string_view config_name = "config.json";
constexpr std::string_view history_name = "history.jsonl";
constexpr std::string_view live_history_name = "history.jsonl.partial";
constexpr std::string_view summary_name = "summary.json";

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

namespace detail {

std::string scores_json(const Scores& scores) { return json_of(scores).dump(2) + "\n"; }

void check_folder_is_free(const fs::path& folder, ExistingRun existing) {
  for (const std::string_view name : {model_file_name, config_name, history_name, summary_name}) {
    if (std::error_code ignored;
        existing == ExistingRun::refuse && fs::exists(folder / name, ignored)) {
      reject("{} already holds a run ({}); choose another output, or pass --overwrite",
             folder.string(), name);
    }
  }
}

RunFolder::RunFolder(fs::path folder, ExistingRun existing) : folder_(std::move(folder)) {
  check_folder_is_free(folder_, existing);
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) fail("can't make the folder {}: {}", folder_.string(), error.message());
  live_history_.open(folder_ / live_history_name);
  if (!live_history_) {
    fail("can't write in {}: {}", folder_.string(), last_error());
  }
}

void RunFolder::add_epoch(const EpochReport& report) {
  Json json{{"epoch", report.epoch},
            {"steps", report.steps},
            {"learning_rate", report.learning_rate},
            {"train", {{"loss", report.loss}}}};
  if (report.validation) json["validation"] = json_of(*report.validation);
  const std::string line = json.dump() + "\n";
  history_ += line;
  live_history_ << line << std::flush;
}

void RunFolder::finish(const ModelData& model, const std::string& config, const Summary& summary) {
  live_history_.close();
  save_model(model, folder_ / model_file_name);
  write_file(folder_ / config_name, config);
  write_file(folder_ / history_name, history_);  // by way of the live file, which so disappears
  write_file(folder_ / summary_name, summary.json());
}

}  // namespace detail
}  // namespace matchstick
