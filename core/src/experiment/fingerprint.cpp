#include "core/src/experiment/fingerprint.hpp"

#include <zlib.h>

#include <cmath>
#include <set>

#include "core/src/config/json.hpp"
#include "core/src/model/evaluator.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {
namespace {

constexpr const char* sweep_entry = "sweep's candidates or their epochs";

/// A checksum of the pieces' checksums, so that threads can share the work.
uLong checksum_of(ThreadPool& pool, const void* data, Index size) {
  constexpr Index piece = 1 << 20;
  std::vector<std::uint32_t> sums(size / piece + 1);
  pool.divide(std::ssize(sums), 4, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      sums[i] = crc32_z(0, static_cast<const Bytef*>(data) + i * piece,
                        std::min(piece, size - i * piece));
    }
  });
  return crc32_z(0, reinterpret_cast<const Bytef*>(sums.data()), sums.size() * sizeof(sums[0]));
}

/// Whether a key, such as "/training/seed", may change like this in a run that is now `growth`
/// times as long.
bool may_change(const std::string& key, const Json& was, const Json& is, double growth) {
  // Files are known by their rows, and the device decides only the rounding.
  for (const char* start : {"/data/train/", "/data/validation/", "/data/test/", "/training/device",
                            "/training/precision", "/training/engine", "/training/threads",
                            "/training/checkpoint_seconds", "/training/patience"}) {
    if (key.starts_with(start)) return true;
  }
  // The defaults of these are shares of the run, in whole numbers.
  const bool grows =
      key == "/training/epochs" || key == "/schedule/warmup_steps" || key == "/schedule/step_size";
  return grows && growth > 1 && was.is_number() && is.is_number() &&
         std::abs(is.get<double>() - growth * was.get<double>()) <= growth + 1;
}

/// "/model/layers/0/units" as "model.layers[0].units".
std::string as_config_key(const std::string& pointer) {
  std::string key;
  for (const std::filesystem::path& part : std::filesystem::path(pointer).relative_path()) {
    const bool index = part.string().find_first_not_of("0123456789") == std::string::npos;
    key += index ? "[" + part.string() + "]" : (key.empty() ? "" : ".") + part.string();
  }
  return key;
}

void add_checksums(Fingerprint& fingerprint, ThreadPool& pool, const Plan& plan) {
  for (const auto& [name, set] : {std::pair{"training rows", &plan.sets->train},
                                  {"validation rows", &plan.sets->validation},
                                  {"test rows", &plan.sets->test}}) {
    if (!*set) continue;
    const EncodedRows rows = rows_of(**set);
    std::string& sums = fingerprint.checksums[name];
    for (const ConstView& part : {rows.inputs, rows.targets, rows.weights}) {
      sums +=
          fmt::format("{:08x}", checksum_of(pool, part.data, part.size() * size_of(part.scalar)));
    }
  }
  // Encoding hides a column's name and units.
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
      fmt::format("{:08x}", checksum_of(pool, columns.data(), std::ssize(columns)));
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
    fingerprint.checksums[sweep_entry] =
        fmt::format("{:08x}", checksum_of(pool, values.data(), std::ssize(values)));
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

  // Reading a config again fills in the keys that are newer than it is.
  const auto keys_of = [](const std::string& config) {
    return parse_json(settings_json(read_settings(config, ""))).flatten();
  };
  const Json old_keys = keys_of(before.config);
  const Json new_keys = keys_of(now.config);
  const double growth =
      new_keys.value("/training/epochs", 1.0) / old_keys.value("/training/epochs", 1.0);
  Json every = old_keys;
  every.update(new_keys);
  for (const auto& entry : every.items()) {
    const Json was = old_keys.value(entry.key(), Json());
    const Json is = new_keys.value(entry.key(), Json());
    if (was == is || may_change(entry.key(), was, is, growth)) continue;
    changes.push_back(
        fmt::format("{} was {} and is now {}", as_config_key(entry.key()), was.dump(), is.dump()));
  }
  return changes;
}

}  // namespace matchstick::detail
