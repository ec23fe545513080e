#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/cli/interruption.hpp"
#include "apps/cli/job.hpp"
#include "apps/cli/output.hpp"
#include "apps/cli/progress.hpp"
#include "core/internal/counted.hpp"
#include "core/internal/training.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::cli {
namespace {

namespace fs = std::filesystem;

/// The default folder is named after the config file, or after its folder if it is "config.json".
fs::path run_folder(const Arguments& arguments, const Config& config) {
  if (!arguments.output.empty()) return arguments.output;
  if (fs::path output = detail::overview_of(config).output; !output.empty()) return output;
  fs::path file = fs::absolute(arguments.config).lexically_normal();
  if (file.extension() == ".gz") file.replace_extension();
  return "runs" / (file.filename() == "config.json" ? file.parent_path().filename() : file.stem());
}

Summary fit(Trainer& trainer, bool is_sweep, ExistingRun existing, bool quiet) {
  const detail::ConfigOverview overview = detail::overview_of(trainer.config());
  Progress progress(overview.epochs, /*many=*/is_sweep || overview.ensemble > 1);
  if (!quiet) {
    trainer.on_progress([&](double share) { progress.within_epoch(share); });
    trainer.on_epoch([&](const EpochReport& report) { progress.after_epoch(report); });
  }
  trainer.on_progress([](double /*share*/) { Interruption::throw_if_signalled(); });
  Interruption::defer();
  return trainer.fit(existing);
}

void warn_of_divergence(const Summary& summary) {
  for (std::size_t k = 0; k < summary.members.size(); ++k) {
    const std::string& failure = summary.members[k].failure;
    if (!failure.empty())
      tell(fmt::format("warning: member {} is left out, since its {}\n", k, failure));
  }
  const auto diverged = std::ranges::count_if(
      summary.leaderboard, [](const CandidateSummary& one) { return !one.failure.empty(); });
  if (diverged > 0)
    tell(fmt::format("warning: {} of {} candidates diverged\n", diverged,
                     summary.leaderboard.size()));
}

void print_results(const Summary& summary) {
  constexpr std::size_t max_candidates = 10;
  if (const std::vector<CandidateSummary>& all = summary.leaderboard; !all.empty()) {
    print(aligned(detail::leaderboard_table(summary, max_candidates), 0, SIZE_MAX));
    print(fmt::format("trained {} candidates in {:.2f} s on {}, and kept number {}\n", all.size(),
                      summary.train_seconds, summary.device, all[0].number));
  } else if (!summary.members.empty()) {
    print(
        fmt::format("trained {} members for up to {} in {:.2f} s on {}, and kept each one's best\n",
                    summary.members.size(), detail::counted(summary.epochs, "epoch"),
                    summary.train_seconds, summary.device));
  } else {
    print(fmt::format("trained {} ({}) in {:.2f} s on {}, and kept epoch {}\n",
                      detail::counted(summary.epochs, "epoch"),
                      detail::counted(summary.steps, "step"), summary.train_seconds, summary.device,
                      summary.best_epoch));
  }
  if (summary.temperature) {
    print(fmt::format("calibrated the probabilities, with the temperature {}\n",
                      *summary.temperature));
  }
  if (summary.threshold) print(fmt::format("threshold: {:.4g}\n", *summary.threshold));
  print(describe("train", summary.train));
  if (const std::optional<Scores>& scores = summary.validation)
    print(describe(scores->spread ? "out of fold" : "validation", *scores));
  if (summary.test) print(describe("test", *summary.test));
  print(describe_footer(summary.test         ? *summary.test
                        : summary.validation ? *summary.validation
                                             : summary.train));
  if (!summary.validation_caveat.empty()) print(summary.validation_caveat + "\n");
}

int train_or_sweep(const Arguments& arguments, bool is_sweep) {
  detail::Communicator& communicator = join_job();
  // Only the root process of an MPI job prints, and only it writes the folder.
  const bool is_root = communicator.is_root();
  Config config = arguments.load_config();
  const fs::path folder = run_folder(arguments, config);
  const ExistingRun existing = arguments.resume      ? ExistingRun::resume
                               : arguments.overwrite ? ExistingRun::overwrite
                                                     : ExistingRun::refuse;
  const bool has_checkpoint = is_root && detail::check_run_folder(folder, existing);
  config.set("output", fs::absolute(folder).string());
  if (arguments.resume) config = detail::config_for_resume(config).value_or(config);

  Interruption::exit_at_once();
  Trainer trainer = detail::distributed_trainer(config, is_sweep, communicator);
  if (is_root) std::ranges::for_each(trainer.notes(), tell_line);
  if (is_root && arguments.resume) {
    tell(fmt::format(
        "resume: {} has {}\n", folder.string(),
        has_checkpoint ? "a checkpoint" : "no checkpoint, so the run starts from the beginning"));
  }
  Summary summary;
  try {
    summary = fit(trainer, is_sweep, existing, /*quiet=*/arguments.json || !is_root);
  } catch (const Interruption&) {
    if (is_root)
      tell(fmt::format("interrupted, and saved in {}; go on with --resume\n", folder.string()));
    return interrupted;
  }
  if (!is_root) return 0;

  warn_of_divergence(summary);
  if (arguments.json) {
    print(summary.json());
    return 0;
  }
  print_results(summary);
  print(fmt::format("saved in {}\n", folder.string()));
  return 0;
}

}  // namespace

int train(const Arguments& arguments) { return train_or_sweep(arguments, /*is_sweep=*/false); }
int sweep(const Arguments& arguments) { return train_or_sweep(arguments, /*is_sweep=*/true); }

}  // namespace matchstick::cli
