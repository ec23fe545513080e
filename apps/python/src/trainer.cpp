#include <atomic>
#include <mutex>

#include "apps/python/src/bindings.hpp"
#include "core/internal/frame_training.hpp"
#include "core/internal/training.hpp"

namespace matchstick::python {
namespace {

using detail::FrameTrainer;
using Changes = std::vector<std::pair<std::string, std::string>>;

/// Connects a training run to the Python thread that waits for it. The run's threads never need the
/// GIL, and the waiting thread is free to notice Ctrl-C.
struct Monitor {
  std::atomic<bool> is_cancelled = false;
  std::mutex mutex;
  std::optional<EpochReport> latest;
};

nb::object latest_epoch(Monitor& monitor) {
  const std::scoped_lock lock(monitor.mutex);
  const std::optional<EpochReport>& report = monitor.latest;
  if (!report) return nb::none();
  return nb::make_tuple(
      report->progress, report->epoch, report->loss,
      report->validation ? std::optional(report->validation->loss) : std::nullopt);
}

/// Returns the text of summary.json, and the rows of a sweep's leaderboard.
auto fit(FrameTrainer& trainer, const std::shared_ptr<Monitor>& monitor, ExistingRun existing) {
  trainer.on_progress([monitor](double /*share*/) {
    if (monitor->is_cancelled) throw Error("training was interrupted");
  });
  trainer.on_epoch([monitor](const EpochReport& report) {
    const std::scoped_lock lock(monitor->mutex);
    monitor->latest = report;
  });
  const Summary summary = trainer.fit(existing);
  std::vector<std::vector<std::string>> leaderboard;
  if (!summary.leaderboard.empty()) leaderboard = detail::leaderboard_table(summary, SIZE_MAX);
  return std::pair(summary.json(), std::move(leaderboard));
}

Config config_of(const std::string& json, const Changes& changes) {
  Config config = Config::parse(json);
  for (const auto& [key, value] : changes) config.set(key, value);
  return config;
}

}  // namespace

void bind_trainer(nb::module_& module) {
  nb::enum_<ExistingRun>(module, "ExistingRun")
      .value("refuse", ExistingRun::refuse)
      .value("overwrite", ExistingRun::overwrite)
      .value("resume", ExistingRun::resume);

  nb::class_<Config>(module, "Config")
      .def("__init__", [](Config* self, const std::string& json, const Changes& changes) {
        new (self) Config(config_of(json, changes));
      });

  nb::class_<Monitor>(module, "Monitor")
      .def(nb::init<>())
      .def("cancel", [](Monitor& monitor) { monitor.is_cancelled = true; })
      .def("latest_epoch", latest_epoch);

  nb::class_<FrameTrainer>(module, "Trainer")
      .def_static(
          "for_frames",
          [](const Config& config, const SharedFrame& train,
             const std::optional<SharedFrame>& validation,
             const std::vector<std::string>& classes) {
            return FrameTrainer(config, {train, validation.value_or(nullptr), classes});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), ReleasesGil())
      .def_static(
          "for_steps",
          [](const Config& config, Index inputs, Index outputs) {
            return FrameTrainer(config, StepPlan{inputs, outputs, 1});
          },
          ReleasesGil())
      .def("fit", fit, ReleasesGil())
      .def("step_through", &FrameTrainer::step_through, ReleasesGil())
      .def(
          "step",
          [](FrameTrainer& trainer, const Array& inputs, const Array& targets,
             std::uintptr_t stream) {
            trainer.step(view_of(inputs), view_of(targets), stream_of(stream));
          },
          ReleasesGil())
      .def(
          "recent_loss", [](FrameTrainer& trainer) { return trainer.recent_loss(); }, ReleasesGil())
      .def(
          "model", [](FrameTrainer& trainer) { return trainer.model(); }, ReleasesGil())
      .def("config", [](const FrameTrainer& trainer) { return trainer.config().json(); })
      .def("notes", [](const FrameTrainer& trainer) { return trainer.notes(); })
      .def("quick_importances", &FrameTrainer::quick_importances, ReleasesGil())
      .def("history", &FrameTrainer::history)
      .def("report", &FrameTrainer::report);
}

}  // namespace matchstick::python
