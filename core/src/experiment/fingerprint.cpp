#include "core/src/experiment/fingerprint.hpp"

#include <zlib.h>

#include <algorithm>
#include <set>

#include "core/src/model/evaluator.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

constexpr const char* sweep_entry = "sweep's candidates or their epochs";

/// Returns a checksum of the checksums of 1 MiB pieces, so that threads can share the work.
std::string checksum_of(ThreadPool& pool, const void* data, Index size) {
  constexpr Index piece = 1 << 20;
  std::vector<std::uint32_t> sums(size / piece + 1);
  pool.divide(std::ssize(sums), 4, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      sums[i] = crc32_z(0, static_cast<const Bytef*>(data) + i * piece,
                        std::min(piece, size - i * piece));
    }
  });
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(sums.data()),
                                       sums.size() * sizeof(sums[0])));
}

void add_checksums(Fingerprint& fingerprint, ThreadPool& pool, const Plan& plan) {
  for (const auto& [name, set] : {std::pair{"training rows", &plan.sets->train},
                                  {"validation rows", &plan.sets->validation},
                                  {"test rows", &plan.sets->test}}) {
    if (!*set) continue;
    const EncodedRows rows = rows_of(**set);
    std::string& sums = fingerprint.checksums[name];
    for (const ConstView& part : {rows.inputs, rows.targets, rows.weights}) {
      sums += checksum_of(pool, part.data, part.size() * size_of(part.scalar));
    }
  }
  // The encoded rows don't show the columns' names and units, so those are summed too.
  const Preprocessor& preprocessor = plan.preprocessor;
  std::string columns = fmt::format("{}", fmt::join(preprocessor.labels, "\n"));
  const auto add = [&](const auto& each) {
    for (const auto& column : each)
      columns += fmt::format("\n{} {} {}", column.name, column.offset, column.scale);
  };
  add(preprocessor.inputs);
  add(preprocessor.targets);
  for (const Input& input : preprocessor.inputs) {
    for (const std::string& category : input.categories) columns += "\n" + category;
  }
  fingerprint.checksums["columns or labels"] +=
      checksum_of(pool, columns.data(), std::ssize(columns));
}

}  // namespace

Fingerprint fingerprint_of(std::span<const Plan> plans,
                           std::span<const CandidateSummary> candidates) {
  Fingerprint fingerprint{settings_json(plans[0].settings)};
  ThreadPool pool(0);
  std::set<const Datasets*> seen;
  for (const Plan& plan : plans) {
    if (seen.insert(plan.sets.get()).second) add_checksums(fingerprint, pool, plan);
  }
  // A sweep forgets its beaten candidates' weights, so it can't give them more epochs.
  std::string values;
  for (const CandidateSummary& candidate : candidates) {
    const Spec& training = plans[candidate.number].settings.training;
    values += fmt::format("{} {} {}\n", values_text(candidate), training.integer("epochs"),
                          training.has("patience") ? training.integer("patience") : 0);
  }
  if (!candidates.empty()) {
    fingerprint.checksums[sweep_entry] = checksum_of(pool, values.data(), std::ssize(values));
  }
  return fingerprint;
}

std::vector<std::string> changes_between(const Fingerprint& before, const Fingerprint& now) {
  if (before.checksums.contains(sweep_entry) != now.checksums.contains(sweep_entry)) {
    return {now.checksums.contains(sweep_entry) ? "that run was not a sweep"
                                                : "that run was a sweep"};
  }
  std::vector<std::string> changes;
  std::map<std::string, std::string> all = before.checksums;
  all.insert(now.checksums.begin(), now.checksums.end());
  for (const auto& [name, sums] : all) {
    if (!before.checksums.contains(name) || !now.checksums.contains(name) ||
        now.checksums.at(name) != sums) {
      changes.push_back(fmt::format("the {} have changed", name));
    }
  }
  std::ranges::move(forbidden_changes(before.config, now.config), std::back_inserter(changes));
  return changes;
}

}  // namespace matchstick::detail
