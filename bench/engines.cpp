// Times a step of both engines in bf16 over a grid of networks and batches, which is what the rule
// of `engine: auto` rests on. With --tilings, it times the fused engine's other tilings too.

#include <fmt/ranges.h>

#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"
#include "core/src/config/settings.hpp"
#include "core/src/engine/fused_engine.hpp"
#include "core/src/engine/layered_engine.hpp"
#include "kernels/internal/batches.hpp"
#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace {

using namespace matchstick;
using namespace matchstick::detail;
using fused::Form;

/// A ReLU network with Adam, and random rows for it.
class Workload {
 public:
  Workload(const std::vector<Index>& widths, Index batch_size)
      : options_{.batch_size = batch_size, .precision = Precision::bf16, .classes = true},
        steps_(std::clamp<Index>((Index{1} << 18) / batch_size, 8, 256)),
        parameters_(architecture_of(widths), device),
        optimizer_({settings_.optimizer}, {settings_.schedule, 1, 1}, parameters_),
        order_(device, Scalar::int32, steps_ * batch_size, 1) {
    Buffer inputs(device, Scalar::float32, steps_ * batch_size, widths.front());
    Buffer targets(device, Scalar::int32, steps_ * batch_size, 1);
    ops::random_uniform(stream_, inputs.view(), {1}, -1, 1);
    const Index classes = std::min(widths.front(), widths.back());
    ops::argmax(stream_, targets.view(), inputs.view().slice_columns(0, classes));
    data_ = {std::move(inputs), std::move(targets)};
    random_permutation(stream_, order_.view(), {2}, 0);
  }

  fused::Network shape() const {
    return std::get<fused::Network>(
        fused_network(parameters_.graph(), options_.batch_size, options_.precision));
  }

  /// These two give microseconds a step.
  double layered() {
    return microseconds(*layered_engine.make({parameters_.architecture()}, setup()));
  }
  double fused_with(const fused::Plan& plan) {
    FusedEngine engine(setup(), plan);
    return microseconds(engine);
  }

  static inline const Device device = Device::cuda();

 private:
  EngineSetup setup() { return {stream_, parameters_, optimizer_, options_, {&member_, 1}}; }

  double microseconds(Engine& engine) {
    parameters_.initialize(stream_, 0);
    engine.reload_parameters();
    engine.prepare(data_.rows());
    const double seconds = bench::median_seconds([&] {
      for (Index first = 0; first < data_.rows(); first += engine.rows_per_chunk()) {
        const Index rows = std::min(engine.rows_per_chunk(), data_.rows() - first);
        engine.train_chunk(rows_of(data_), order_.view().slice_rows(first, rows));
      }
      engine.take_loss_sums();
    });
    return 1e6 * seconds / static_cast<double>(steps_);
  }

  static Architecture architecture_of(const std::vector<Index>& widths) {
    std::vector<Spec> layers;
    for (const Index width : std::span(widths).subspan(1)) {
      layers.insert(layers.end(), {{"dense", {{"units", width}}}, {"relu"}});
    }
    layers.pop_back();
    return make_architecture(layers, {"cross_entropy"}, widths.front(), widths.back());
  }

  Settings settings_ = read_settings(R"({"optimizer": "adam", "schedule": "constant"})", ".");
  EngineOptions options_;
  Index steps_;
  Stream stream_{device};
  Parameters parameters_;
  EngineMember member_{&parameters_.architecture(), 0};
  Optimizer optimizer_;
  Dataset data_;
  Buffer order_;
};

std::string describe(const fused::Tiling& tiling) {
  if (tiling.persistent) return fmt::format("resident, persistent cluster of {}", tiling.cluster);
  if (tiling.form == Form::resident) return "resident";
  return fmt::format("tiled, cluster of {}, {} rows, {} warps, {} splits", tiling.cluster,
                     fused::tile_side * tiling.row_tiles, tiling.warps, tiling.splits);
}

/// The chosen tiling with one choice changed at a time.
std::vector<fused::Tiling> neighbours_of(const fused::Tiling& chosen, const fused::GpuLimits& gpu) {
  std::vector<fused::Tiling> all{{.form = Form::resident, .blocks = gpu.multiprocessors}};
  const auto add = [&]() -> fused::Tiling& { return all.emplace_back(chosen); };
  if (chosen.blocks > 0) return {{.form = Form::resident, .cluster = 8, .persistent = true}};
  for (const int cluster : {1, 2, 4, 8}) add().cluster = cluster;
  if (chosen.persistent) return all;
  for (const int splits : {1, 2, 4, 8, 16}) add().splits = splits;
  for (const int warps : {8, 16}) add().warps = warps;
  for (const int row_tiles : {1, 2, 4}) add().row_tiles = row_tiles;
  return all;
}

void measure(const std::vector<Index>& widths, Index batch_size, bool tilings) {
  const fused::GpuLimits gpu = fused::kernels->limits_of(Workload::device).value();
  Workload workload(widths, batch_size);
  const fused::Network shape = workload.shape();
  const fused::Layout layout = make_layout(shape, choose_tiling(shape, gpu));
  const fused::Plan plan = plan_of(layout, gpu);
  fmt::print("| {} | {} | {:.1f} | {:.1f} | {} | {} |\n", fmt::join(widths, "-"), batch_size,
             workload.layered(), workload.fused_with(plan), describe(layout.tiling),
             plan.beats_layered ? "fused" : "layered");
  if (!tilings) return;
  for (const fused::Tiling& tiling : neighbours_of(layout.tiling, gpu)) {
    const fused::Layout other = make_layout(shape, tiling);
    if (!fits(other, gpu)) continue;
    fmt::print("| | | | {:.1f} | {} | |\n", workload.fused_with(plan_of(other, gpu)),
               describe(tiling));
  }
}

}  // namespace

int main(int count, char** words) try {
  const bool tilings = count > 1 && words[1] == std::string_view("--tilings");
  fmt::print("| Widths | Batch | Layered, µs | Fused, µs | Form | `auto` takes |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  for (const std::vector<Index>& widths : {std::vector<Index>{16, 64, 64, 4},
                                           {64, 128, 128, 128, 10},
                                           {54, 256, 256, 7},
                                           {1000, 256, 256, 256, 2},
                                           {512, 512, 512, 100},
                                           {784, 1024, 1024, 10},
                                           {2048, 512, 512, 512, 512, 512, 512, 512, 256}}) {
    for (const Index batch_size : {256, 2048, 8192, 32768}) {
      measure(widths, batch_size, tilings);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
