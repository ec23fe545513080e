#include "apps/cli/commands.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/output.hpp"
#include "core/internal/export.hpp"
#include "core/internal/inspection.hpp"
#include "core/internal/prediction.hpp"
#include "core/internal/training.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::cli {
namespace {

Device chosen_device(const Arguments& arguments) {
  try {
    return Device::parse(arguments.device.empty() ? "auto" : arguments.device);
  } catch (const InputError& error) {
    detail::reject("--device: {}", error.what());
  }
}

detail::ModelAndData model_and_data(const Arguments& arguments) {
  return {arguments.model, arguments.data, arguments.targets, arguments.changes,
          chosen_device(arguments)};
}

}  // namespace

std::vector<std::string> Arguments::config_changes() const {
  using Json = nlohmann::json;
  std::vector<std::string> all = changes;
  const auto set = [&](const std::string& key, const Json& value) {
    all.push_back(key + "=" + value.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  if (!target.empty()) set("data.target", target.size() == 1 ? Json(target[0]) : Json(target));
  if (!ignore.empty()) set("data.ignore", ignore);
  if (!group.empty()) set("data.group", group);
  // A config's paths start from its own folder, but a flag's start from the working directory.
  if (!test.empty())
    set("data.test", test == "-" ? test : std::filesystem::absolute(test).string());
  if (!epochs.empty()) all.push_back("training.epochs=" + epochs);
  if (!ensemble.empty()) all.push_back("training.ensemble=" + ensemble);
  if (!device.empty()) {
    all.push_back("training.device=" + (device == "auto" ? device : chosen_device(*this).name()));
  }
  return all;
}

Config Arguments::load_config() const {
  const std::filesystem::path extension = std::filesystem::path(config).extension();
  const bool is_json = extension == ".json" || extension == ".jsonc";
  if (!is_json && !target.empty()) return detail::config_for_table(config, config_changes());
  try {
    return Config::load(config, config_changes());
  } catch (const InputError& error) {
    if (is_json) throw;
    detail::reject("{}\nif {} is a table, name the column to predict with --target", error.what(),
                   config);
  }
}

int predict(const Arguments& arguments) {
  detail::predict_file(model_and_data(arguments),
                       {arguments.output, print, arguments.keep, arguments.interval}, tell_line);
  return 0;
}

int evaluate(const Arguments& arguments) {
  const Scores scores = detail::evaluate_file(model_and_data(arguments), tell_line);
  print(arguments.json ? detail::to_json(scores)
                       : describe(arguments.data, scores) + describe_footer(scores));
  return 0;
}

int explain(const Arguments& arguments) {
  if (arguments.rows) {
    detail::explain_file(model_and_data(arguments), arguments.json, print, tell_line);
    return 0;
  }
  const detail::ImportanceTable table =
      detail::importances_in_file(model_and_data(arguments), tell_line);
  print(arguments.json ? table.json() : describe(table));
  return 0;
}

int inspect(const Arguments& arguments) {
  const detail::TableDescription table =
      detail::inspect_file(arguments.data, arguments.config_changes());
  std::vector<std::vector<std::string>> rows{{"column", "type", "gaps", "values"}};
  for (const detail::ColumnDescription& column : table.columns) {
    rows.push_back({column.name, column.type, fmt::to_string(column.gaps), column.values});
  }
  std::string decisions;
  for (const std::string& note : table.decisions) decisions += note + "\n";
  if (!decisions.empty()) decisions += "\n";
  print(fmt::format("{}\n\n{}\n{}// A starter config, to save in the working directory.{}\n{}\n",
                    table.overview, aligned(rows, 2, 3), decisions,
                    table.target_is_guessed ? " Its target is a guess; --target sets it." : "",
                    table.starter_config));
  return 0;
}

int export_model(const Arguments& arguments) {
  std::ranges::for_each(detail::export_model(arguments.model, arguments.output), tell_line);
  return 0;
}

int gradcheck(const Arguments& arguments) {
  const Config config = arguments.load_config();
  const detail::ConfigOverview overview = detail::overview_of(config);
  const GradientCheckOptions options{.device = Device::parse(overview.device),
                                     .seed = static_cast<std::uint64_t>(overview.seed)};
  const GradientReport report = check_gradients(config, options);

  print(
      fmt::format("{:<34} {:>7} {:>5} {:>11}  {}\n", "", "checked", "kinks", "worst error", "at"));
  for (const GradientCheck& check : report.checks) {
    print(fmt::format("{:<34} {:>7} {:>5} {:>11.1e}  {}{}\n", check.name, check.checked,
                      check.kinks, check.worst_error, check.worst_place,
                      check.passed ? "" : "  FAILED"));
  }
  print(fmt::format("{} in float64 on {}, at a relative tolerance of {:g}\n",
                    report.passed ? "passed" : "failed", options.device.name(), options.tolerance));
  return report.passed ? 0 : 1;
}

}  // namespace matchstick::cli
