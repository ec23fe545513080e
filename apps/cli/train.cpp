#include "apps/cli/commands.hpp"
#include "apps/cli/interruption.hpp"
#include "apps/cli/output.hpp"
#include "apps/cli/progress.hpp"
#include "core/src/training/run_folder.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick::cli {
namespace {

namespace fs = std::filesystem;

fs::path run_folder(const Arguments& arguments, const Config& config) {
  if (!arguments.output.empty()) return arguments.output;
  if (fs::path output = detail::read_settings(config).output; !output.empty()) return output;
  fs::path file = fs::absolute(arguments.config).lexically_normal();
  if (file.extension() == ".gz") file.replace_extension();
  return "runs" / (file.filename() == "config.json" ? file.parent_path().filename() : file.stem());
}

Summary fit(Trainer& trainer, ExistingRun existing, bool quietly) {
  Progress progress(detail::read_settings(trainer.config()).training.integer("epochs"));
  if (!quietly) {
    trainer.on_progress([&](double share) { progress.within_epoch(share); });
    trainer.on_epoch([&](const EpochReport& report) { progress.after_epoch(report); });
  }
  trainer.on_progress([](double /*share*/) { Interruption::throw_if_signalled(); });
  Interruption::defer();
  return trainer.fit(existing);
}

}  // namespace

int train(const Arguments& arguments) {
  Config config = arguments.load_config();
  const fs::path folder = run_folder(arguments, config);
  const ExistingRun existing = arguments.resume      ? ExistingRun::resume
                               : arguments.overwrite ? ExistingRun::overwrite
                                                     : ExistingRun::refuse;
  detail::check_folder_is_free(folder, existing);  // before the data takes time to load
  config.set("output", fs::absolute(folder).string());

  Interruption::exit_at_once();
  Trainer trainer(config);
  tell_lines(trainer.notes());
  if (arguments.resume) {
    std::error_code ignored;
    tell(fmt::format("resume: {} has {}\n", folder.string(),
                     fs::exists(folder / detail::checkpoint_name, ignored)
                         ? "a checkpoint"
                         : "no checkpoint, so the run starts from the beginning"));
  }
  Summary summary;
  try {
    summary = fit(trainer, existing, /*quietly=*/arguments.json);
  } catch (const Interruption&) {
    tell(fmt::format("interrupted, and saved in {}; go on with --resume\n", folder.string()));
    return interrupted;
  }

  if (arguments.json) {
    print(summary.json());
    return 0;
  }
  print(fmt::format("trained {} epochs ({} steps) in {:.2f} s on {}, and kept epoch {}\n",
                    summary.epochs, summary.steps, summary.train_seconds, summary.device,
                    summary.best_epoch));
  print(describe("train", summary.train));
  if (summary.validation) print(describe("validation", *summary.validation));
  if (summary.test) print(describe("test", *summary.test));
  const Scores& last = summary.test         ? *summary.test
                       : summary.validation ? *summary.validation
                                            : summary.train;
  print(describe_footer(last));
  print(fmt::format("saved in {}\n", folder.string()));
  return 0;
}

}  // namespace matchstick::cli
