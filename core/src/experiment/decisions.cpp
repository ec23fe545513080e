#include "core/src/experiment/decisions.hpp"

#include "core/src/config/named_scores.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

void check_has_validation(const Plan& plan, std::string_view subject) {
  if (plan.sets->validation || !plan.sets->folds.empty()) return;
  reject("{} needs validation rows, but there are none; set data.validation", subject);
}

void check_metric(const Plan& plan) {
  if (!plan.settings.training.has("metric")) return;
  const NamedScore* metric = find_score(plan.settings.training.text("metric"));
  if (metric == nullptr) return;
  const Task task = plan.preprocessor.task;
  if (metric->is_for_regression != (task == Task::regression)) {
    std::string fitting = "loss";
    for (const NamedScore& other : named_scores) {
      if (other.is_for_regression != metric->is_for_regression)
        fitting.append(", ").append(other.name);
    }
    reject(R"(training.metric: "{}" is not a score of the task {}; choose one of {})", metric->name,
           name_of(task), fitting);
  }
  check_has_validation(plan, "training.metric:");
}

}  // namespace

void plan_decisions(Plan& plan) {
  check_metric(plan);
  const Settings& settings = plan.settings;
  Preprocessor& preprocessor = plan.preprocessor;
  // The model in `model.weights` keeps its threshold along with its outputs, unless the config has
  // one.
  if (settings.threshold || settings.threshold_by_f1 || settings.new_outputs) {
    preprocessor.threshold = settings.threshold;
  }
  preprocessor.seeks_threshold = settings.threshold_by_f1;
  if ((settings.threshold || settings.threshold_by_f1) && !preprocessor.has_binary_outputs()) {
    reject("model.threshold: is for two classes or for labels, but {}",
           preprocessor.task == Task::regression
               ? std::string("the task is regression")
               : fmt::format("there are {} classes", preprocessor.labels.size()));
  }
  if (settings.threshold_by_f1) check_has_validation(plan, R"(model.threshold: "f1")");
}

std::string ranking_metric(const Plan& plan) {
  if (plan.settings.training.has("metric")) return plan.settings.training.text("metric");
  return plan.preprocessor.task == Task::regression ? "rmse" : "accuracy";
}

}  // namespace matchstick::detail
