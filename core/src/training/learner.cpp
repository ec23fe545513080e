#include "core/src/training/learner.hpp"

#include <fmt/format.h>

#include <cmath>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>

namespace matchstick::detail {
namespace {

Optimizer optimizer_for(std::span<const Member> members, Parameters& parameters) {
  std::vector<Spec> specs;
  for (const Member& member : members) specs.push_back(member.plan->settings.optimizer);
  const Member& first = members[0];
  const double steps_per_epoch =
      static_cast<double>(first.steps()) / static_cast<double>(first.training().integer("epochs"));
  return {specs, {first.plan->settings.schedule, first.steps(), steps_per_epoch}, parameters};
}

}  // namespace

Learner::Learner(std::vector<Member> members, const Hardware& hardware)
    : members_(std::move(members)),
      stream_(hardware.device, hardware.threads),
      parameters_(plan_.architecture, hardware.device, std::ssize(members_)),
      optimizer_(optimizer_for(members_, parameters_)),
      sums_(hardware.device, Scalar::float32, std::ssize(members_), 2) {
  const std::optional<Dataset>& train = plan_.sets->train;
  const EngineOptions options{.batch_size = hardware.batch_size,
                              .precision = hardware.precision,
                              .classes = plan_.preprocessor.task == Task::classification,
                              .weighted = train && !train->weights.view().empty(),
                              .streamed = is_streamed(plan_, hardware)};
  std::vector<EngineMember> engine_members;
  for (const Member& member : members_) {
    initialize(std::ssize(engine_members));
    engine_members.push_back({&member.plan->architecture, member.seed()});
  }
  engine_ = hardware.engine->make(hardware.request_for(plan_.architecture),
                                  {stream_, parameters_, optimizer_, options, engine_members});
  engine_->reload_parameters();
}

void Learner::initialize(Index member) {
  parameters_.initialize(stream_, members_[member].seed(), member);
  const std::vector<NamedTensors>& sets = plan_.starting_tensors;
  const NamedTensors& tensors = sets[members_[member].in_ensemble.value_or(0) % sets.size()];
  if (!tensors.empty()) parameters_.upload(stream_, tensors, parameters_.flat(member));
}

std::string Learner::check_finite(Index member, double value, std::string_view what,
                                  std::optional<Index> epoch) const {
  if (std::isfinite(value)) return "";
  return fmt::format("training diverged {}: {} is {}; lower optimizer.learning_rate (now {:g}){}",
                     epoch ? fmt::format("in epoch {}", *epoch)
                           : fmt::format("by step {}", optimizer_.steps_taken()),
                     what, std::isnan(value) ? "NaN" : "infinite",
                     optimizer_.rule(member).learning_rate,
                     plan_.preprocessor.scales_inputs() ? "" : ", or scale the data");
}

std::vector<std::string> Learner::check_state(std::optional<Index> epoch) {
  // A gradient that was not finite, or whose square was not, leaves its mark in the last moment.
  const View squares = optimizer_.second_moments();
  ops::sum(stream_, sums_.view().slice_columns(0, 1),
           squares.empty() ? optimizer_.first_moments() : squares);
  ops::sum(stream_, sums_.view().slice_columns(1, 1), parameters_.flat());
  std::vector<float> sums(sums_.view().size());
  transfer(stream_, {sums.data(), sums_.view().rows, 2}, sums_.view());
  stream_.synchronize();
  std::vector<std::string> failures;
  for (Index k = 0; k < std::ssize(members_); ++k) {
    failures.push_back(check_finite(k, sums[2 * k], "a gradient", epoch));
    if (failures.back().empty())
      failures.back() = check_finite(k, sums[2 * k + 1], "a weight", epoch);
    if (failures.back().empty()) failures.back() = failure_;
  }
  return failures;
}

void Learner::save(Index member, MemberState& state) {
  const auto download = [&](View flat) {
    return flat.empty() ? NamedTensors()
                        : parameters_.download(stream_, flat.slice_rows(member, 1));
  };
  state.current = download(parameters_.flat());
  state.first_moments = download(optimizer_.first_moments());
  state.second_moments = download(optimizer_.second_moments());
  state.gradient_peak = optimizer_.gradient_peak(stream_, member);
}

void Learner::restore(Index member, const MemberState& state) {
  const auto upload = [&](const NamedTensors& tensors, View flat) {
    if (!tensors.empty() && !flat.empty())
      parameters_.upload(stream_, tensors, flat.slice_rows(member, 1));
  };
  upload(state.current, parameters_.flat());
  upload(state.first_moments, optimizer_.first_moments());
  upload(state.second_moments, optimizer_.second_moments());
  optimizer_.go_to_step(state.progress.steps);
  failure_.clear();
  optimizer_.set_gradient_peak(stream_, member, state.gradient_peak);
}

std::array<View, 4> Learner::state() {
  const View peaks(optimizer_.gradient_peaks(0)->slots, std::ssize(members_),
                   sizeof(GradientPeaks) / sizeof(float), stream_.device());
  return {parameters_.flat(), optimizer_.first_moments(), optimizer_.second_moments(), peaks};
}

void Learner::back_up() {
  for (Buffer* backup = backups_.data(); const View& array : state()) {
    if (backup->view().empty())
      *backup = Buffer(stream_.device(), array.scalar, array.rows, array.columns);
    if (!array.empty()) ops::copy(stream_, backup->view(), array);
    ++backup;
  }
  backed_up_steps_ = optimizer_.steps_taken();
}

void Learner::roll_back() {
  for (Buffer* backup = backups_.data(); const View& array : state()) {
    if (!array.empty()) ops::copy(stream_, array, backup->view());
    ++backup;
  }
  optimizer_.go_to_step(backed_up_steps_);
  engine_->reload_parameters();
}

}  // namespace matchstick::detail
