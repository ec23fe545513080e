#include "core/src/training/stacked_validation.hpp"

#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/detail/rounding.hpp>
#include <numeric>

#include "kernels/internal/stacked_linear.hpp"
#include "layers/internal/primitives/linear.hpp"

namespace matchstick::detail {
namespace {

Index rows_for_each(std::span<const Member> members) {
  Index rows = 0;
  for (const Member& member : members) rows = std::max(rows, member.validation()->rows());
  return round_up(rows, StackedLinear::row_block);
}

}  // namespace

Index StackedValidation::most_epochs(Learner& learner) {
  // Beyond this many multiplications, one network's pass is worth cuBLASLt's launches.
  constexpr Index max_products = Index{1} << 25;
  constexpr Index max_values = Index{1} << 25;
  const std::span members = learner.members();
  const Graph& graph = learner.parameters().graph();
  const auto has_dense_rows = [](const Member& member) {
    return member.validation() != nullptr && !member.validation()->one_hot;
  };
  const auto stacks = [](const Node& node) {
    return node.parameters.empty() || node.as<primitive::Linear>() != nullptr;
  };
  if (!std::ranges::all_of(members, has_dense_rows) || !std::ranges::all_of(graph.nodes, stacks) ||
      needs_whole_batch(graph) != nullptr || !is_built_in(members[0].plan->architecture.loss)) {
    return 0;
  }
  const Index rows = rows_for_each(members);
  if (rows * learner.parameters().flat().columns > max_products) return 0;
  const Index values = rows * std::reduce(graph.widths.begin(), graph.widths.end());
  return std::max<Index>(max_values / values / std::ssize(members), 1);
}

StackedValidation::StackedValidation(Learner& learner, Index max_epochs)
    : stream_(learner.stream()),
      parameters_(learner.parameters()),
      members_(learner.members()),
      rows_(rows_for_each(members_)) {
  const Index networks = max_epochs * std::ssize(members_);
  values_.push_back(stack_of(&Dataset::inputs, networks));
  for (const Index width : std::span(parameters_.graph().widths).subspan(1)) {
    values_.emplace_back(stream_.device(), Scalar::float32, networks * rows_, width);
  }
  targets_ = stack_of(&Dataset::targets, networks);
  row_weights_ = stack_of(&Dataset::weights, networks);
  row_losses_ = Buffer(stream_.device(), Scalar::float64, networks * rows_, 1);
  const auto loss_of = [](const Member& member) { return member.plan->architecture.loss; };
  const bool share_loss =
      std::ranges::count(members_, loss_of(members_[0]), loss_of) == std::ssize(members_);
  for (const Member& member : members_.first(share_loss ? 1 : members_.size())) {
    losses_.emplace_back(loss_of(member), values_.back().view());
  }
}

Buffer StackedValidation::stack_of(Values Dataset::* part, Index networks) {
  const ConstView like = (members_[0].validation()->*part).view();
  if (like.empty()) return {};
  Buffer stack(stream_.device(), like.scalar, networks * rows_, like.columns);
  const Index members = std::ssize(members_);
  for (Index k = 0; k < members; ++k) {
    const Values& rows = members_[k].validation()->*part;
    transfer(stream_, stacked(stack, k, 1).slice_rows(0, rows.view().rows), rows.view());
    stream_.synchronize();
    rows.check_unchanged();
  }
  for (Index filled = members; filled < networks; filled *= 2) {
    const Index count = std::min(filled, networks - filled);
    ops::copy(stream_, stacked(stack, filled, count), stacked(stack, 0, count));
  }
  return stack;
}

void StackedValidation::forward(View weights) {
  const Graph& graph = parameters_.graph();
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    std::vector<ConstView> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value value : node.inputs)
      inputs.emplace_back(stacked(values_[value], 0, weights.rows));
    const View output = stacked(values_[i + 1], 0, weights.rows);
    if (node.parameters.empty()) {
      node.primitive->forward({stream_, inputs, output, {}, /*training=*/false, {}});
      continue;
    }
    const std::vector<View> first = parameters_.views(i, weights);
    stacked_linear(stream_,
                   {output, inputs[0], first[0], first[1], weights.rows, weights.row_stride});
  }
}

void StackedValidation::compute_losses(Index networks) {
  ops::fill(stream_, stacked(row_losses_, 0, networks), 0);
  const Index count = losses_.size() == 1 ? networks : 1;
  for (Index first = 0; first < networks; first += count) {
    losses_[first % losses_.size()](
        stream_,
        {.outputs = stacked(values_[parameters_.graph().nodes_before_loss], first, count),
         .targets = stacked(targets_, first, count),
         .row_losses = stacked(row_losses_, first, count),
         .weights = row_weights_.view().empty() ? View() : stacked(row_weights_, first, count)});
  }
}

std::vector<Scores> StackedValidation::score(View weights, ScoreDetail detail) {
  const Index networks = weights.rows;
  forward(weights);
  compute_losses(networks);
  Buffer outputs({}, Scalar::float32, networks * rows_, parameters_.graph().outputs());
  std::vector<double> losses(networks * rows_);
  transfer(stream_, outputs.view(), stacked(values_.back(), 0, networks));
  transfer(stream_, {losses.data(), networks * rows_, 1}, stacked(row_losses_, 0, networks));
  stream_.synchronize();

  std::vector<Scores> scores;
  scores.reserve(networks);
  for (Index i = 0; i < networks; ++i) {
    const Plan& plan = *member_of(i).plan;
    const Dataset& rows = *member_of(i).validation();
    const Predictions predictions(ConstView(stacked(outputs, i, 1).slice_rows(0, rows.rows())),
                                  plan.preprocessor, decision_threshold(plan.architecture.loss));
    scores.push_back(scores_of(predictions, rows.truth, detail));
    const auto first = losses.begin() + i * rows_;
    scores.back().loss =
        std::accumulate(first, first + rows.rows(), 0.0) / static_cast<double>(rows.rows());
  }
  return scores;
}

}  // namespace matchstick::detail
