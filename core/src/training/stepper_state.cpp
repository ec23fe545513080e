// The file that holds a stepping trainer's whole state.

#include <matchstick/kernels/copy.hpp>

#include "core/src/model/output_checks.hpp"
#include "core/src/model/sealed_file.hpp"
#include "core/src/preprocess/preprocessor_json.hpp"
#include "core/src/support/output_file.hpp"
#include "core/src/training/stepper.hpp"

namespace matchstick::detail {
namespace {

/// The prefix of each set's tensors in the file.
constexpr std::array state_sets{std::pair{"parameters.", &MemberState::current},
                                std::pair{"first_moments.", &MemberState::first_moments},
                                std::pair{"second_moments.", &MemberState::second_moments}};

/// Adds a sum of losses to the engine's.
void put_back_losses(Learner& learner, double sum) {
  ops::fill(learner.stream(), learner.engine().losses().rows().slice_rows(0, 1), sum);
}

}  // namespace

void Stepper::save_state(const std::filesystem::path& file) {
  if (external_ && external_->has_gradients())
    reject("save_state: backward has left gradients; call update first");
  Optimizer& optimizer = learner_.optimizer();
  const UpdateGuard::Undone undone = guard_.undone();
  const double loss_sum = engine_.take_loss_sums()[0];
  put_back_losses(learner_, loss_sum);
  MemberState state;
  learner_.save(0, state);
  const Json progress{{"planned_steps", plan_.steps},
                      {"steps", optimizer.steps_taken()},
                      {"schedule_start", optimizer.schedule().start()},
                      {"rate_factor", optimizer.rate_factor()},
                      {"gradient_peak", state.gradient_peak},
                      {"rows_given", rows_given_},
                      {"rows_reported", rows_reported_},
                      {"loss_sum", loss_sum},
                      {"skipped_batches", undone.updates},
                      {"skipped_rows", undone.rows}};
  Safetensors contents{{{"config", settings_json(plan_.settings)},
                        {"preprocessing", preprocessor_json(plan_.preprocessor).dump()},
                        {"progress", progress.dump()}}};
  for (const auto& [prefix, set] : state_sets) {
    for (auto& [name, tensor] : state.*set) contents.tensors[prefix + name] = std::move(tensor);
  }
  check_not_a_checkpoint(file);
  write_file(file, sealed_bytes(std::move(contents), trainer_state_format));
}

void Stepper::load_state(const std::filesystem::path& file) {
  const std::string bytes = read_file(file);
  with_context(file.string(), [&] {
    Safetensors contents = parse_safetensors(bytes);
    check_seal(contents, trainer_state_format);
    const Json document = parse_json(contents.metadata["progress"]);
    const JsonNode progress(document, "progress");
    std::vector<std::string> changes =
        forbidden_changes(contents.metadata["config"], settings_json(plan_.settings));
    if (const Index planned = progress.at("planned_steps").count(); planned != plan_.steps) {
      changes.push_back(
          fmt::format("the planned steps were {} and are now {}", planned, plan_.steps));
    }
    if (contents.metadata["preprocessing"] != preprocessor_json(plan_.preprocessor).dump()) {
      changes.emplace_back("the inputs, the outputs or their preprocessing have changed");
    }
    if (!changes.empty()) reject("is the state of another trainer: {}", fmt::join(changes, "; "));

    Optimizer& optimizer = learner_.optimizer();
    MemberState state{{.steps = progress.at("steps").count()}};
    for (const auto& [prefix, set] : state_sets) {
      if (set == &MemberState::second_moments && optimizer.second_moments().empty()) continue;
      state.*set = take_prefixed(contents.tensors, prefix);
      plan_.architecture.graph.check_tensors(state.*set);
    }
    state.gradient_peak = static_cast<float>(progress.at("gradient_peak").number());
    learner_.restore(0, state);
    engine_.reload_parameters();
    optimizer.schedule().restart_at(progress.at("schedule_start").count(state.progress.steps));
    optimizer.set_rate_factor(progress.at("rate_factor").number());
    rows_given_ = progress.at("rows_given").count();
    rows_reported_ = progress.at("rows_reported").count();
    engine_.take_loss_sums();
    put_back_losses(learner_, progress.at("loss_sum").number());
    guard_.set_undone(
        {progress.at("skipped_batches").number(), progress.at("skipped_rows").number()});
    if (external_) external_->reset();
  });
}

}  // namespace matchstick::detail
