#include "core/src/report/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <matchstick/kernels/detail/rounding.hpp>

#include "core/src/model/explanation.hpp"
#include "core/src/report/markup.hpp"

namespace matchstick::detail {
namespace {

/// Returns how many rows the report may predict in all, with an ensemble of `members` networks.
Index row_budget(const ReportInput& run, Index members) {
  const Index products_per_row = run.networks.weights.columns * members;
  const Index inputs = run.architecture.inputs();
  const Index outputs = run.architecture.outputs() * members;
  if (run.networks.stream.device().is_cuda()) {
    // The inputs and the outputs cross between the host and the device.
    return std::min({(Index{1} << 35) / products_per_row, (Index{1} << 24) / inputs,
                     (Index{1} << 20) / outputs, Index{1} << 15});
  }
  // Training a row takes three times the arithmetic of predicting it, so this adds 3%.
  const Summary& summary = run.summary;
  const Index share = summary.train.rows * summary.epochs / 10 * run.networks.members() / members;
  const Index negligible = std::min((Index{1} << 28) / products_per_row, Index{1} << 12);
  return std::min({std::max(share, negligible), (Index{1} << 23) / outputs, Index{1} << 16});
}

/// Returns a size that makes at most `max_groups` groups. It prefers one that divides the columns
/// evenly, so that the groups of an image are its lines.
Index group_size_for(Index columns, Index max_groups) {
  const Index min_size = divide_up(columns, max_groups);
  for (Index size = min_size; size <= min_size + min_size / 4; ++size) {
    if (columns % size == 0) return size;
  }
  return min_size;
}

/// The rows that say most about the whole model, and their name.
std::pair<const Dataset&, std::string_view> whole_set(const Datasets& sets) {
  if (sets.test) return {*sets.test, "test"};
  if (sets.validation) return {*sets.validation, "validation"};
  return {*sets.train, "training"};
}

}  // namespace

std::string rows_text(Index rows, Index all, std::string_view role) {
  return fmt::format("{} {} {} row{}",
                     rows < all ? "a sample of " + html::integer(rows) + " of the" : "the",
                     html::integer(all), role, all == 1 ? "" : "s");
}

std::string ShownRows::text(Index count) const { return rows_text(count, all, role); }

ShownRows predict_shown_rows(const ReportInput& run) {
  constexpr Index min_rows = 200;
  constexpr Index max_rows = 10'000;
  const auto [data, role] = whole_set(run.sets);
  const SamplePart whole{data, run.networks};
  const bool by_folds = role == "training" && !run.held_out.empty();
  const std::span<const SamplePart> parts = by_folds ? run.held_out : std::span(&whole, 1);
  const Index budget = row_budget(run, parts[0].networks.members()) / 2;
  return {predict_sample(parts, std::clamp(budget, min_rows, max_rows)),
          by_folds ? "out-of-fold" : role, total_rows(parts)};
}

ShownShares explain_shown_rows(const ReportInput& run) {
  constexpr Index max_members = 8;
  constexpr Index min_rows = 25;
  constexpr Index max_rows = 400;
  constexpr Index walks = 2;
  const auto [data, role] = whole_set(run.sets);
  const Index columns = std::ssize(run.preprocessor.inputs);
  const Index members = std::min(run.networks.members(), max_members);
  const Index budget = row_budget(run, members) / walks;
  // Named columns are worth measuring one by one, unlike the numbered ones of a wide array.
  const Index wanted = run.preprocessor.has_header && columns <= 256 ? 256
                       : columns <= 64                               ? 64
                                                                     : 32;
  const Index max_groups = std::min(wanted, budget / std::min(data.rows(), min_rows));
  if (max_groups < std::min<Index>(columns, 2)) return {};

  const Index size = group_size_for(columns, max_groups);
  const Explainer explainer(run.networks.slice(0, members), run.average_row, size);
  const std::vector<Index> rows =
      choose_rows(data.rows(), std::min(budget / explainer.groups(), max_rows));
  const RowSource source = source_of(run.networks.stream, data);
  ShownShares shares{explainer.explain(source, rows, walks), source.encode(rows), size,
                     rows_text(std::ssize(rows), data.rows(), role)};
  if (members < run.networks.members()) {
    shares.rows_text += fmt::format(", with {} of the {} members", members, run.networks.members());
  }
  return shares;
}

}  // namespace matchstick::detail
