#include "core/src/training/memory.hpp"

#include <algorithm>

#include "core/src/engine/engine.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

constexpr double float_bytes = sizeof(float);

std::string size_text(double bytes) {
  return bytes < 0x1p30 ? fmt::format("{:.1f} MiB", bytes / 0x1p20)
                        : fmt::format("{:.1f} GiB", bytes / 0x1p30);
}

/// The size of a dataset on a GPU, where its categories are one-hot.
double bytes_of(const Dataset& data) {
  const EncodedRows rows = rows_of(data);
  const Index inputs = data.one_hot ? data.rows() * data.one_hot->width : rows.inputs.size();
  return float_bytes * static_cast<double>(inputs + rows.targets.size() + rows.weights.size());
}

/// Counts the weights, their gradient, two moments and the weights of the two latest best epochs. A
/// GPU adds bf16 copies. A CPU holds three more copies of the checkpoint and the model to save
/// them.
double network_bytes(const Plan& plan, Device device) {
  double count = 0;
  for (const auto& range :
       lay_out(plan.architecture.graph, device.is_cuda() ? Parameters::gpu_padding : 1)) {
    count += static_cast<double>(range.size);
  }
  return float_bytes * count * (device.is_cuda() ? 7 : 20);
}

/// Counts the rows and activations that training and scoring hold.
double batch_bytes(const Plan& plan, const Hardware& hardware, Index members) {
  const Architecture& architecture = plan.architecture;
  double row = 0;
  for (const Index width : architecture.graph.widths)
    row += float_bytes * static_cast<double>(width);
  const auto batch = static_cast<double>(hardware.batch_size);
  const double scoring =
      row * static_cast<double>(rows_scored_at_once(architecture, hardware.device));
  // There is room for a chunk's gathered rows, and for two more chunks if they are streamed.
  const double chunks =
      3 * batch * float_bytes *
      static_cast<double>((architecture.inputs() + architecture.outputs()) *
                          cached_steps(hardware.device, architecture.graph, hardware.batch_size));
  return scoring + chunks +
         static_cast<double>(members) * hardware.estimate_for(architecture).bytes_per_member;
}

}  // namespace

Index group_bytes(const Plan& plan, const Hardware& hardware, Index members, Index free_bytes) {
  const double network = static_cast<double>(members) * network_bytes(plan, hardware.device);
  const double batches = batch_bytes(plan, hardware, members);
  const double streams_and_graphs = hardware.device.is_cuda() ? 256 * 0x1p20 : 0;
  const double needed = network + batches + streams_and_graphs;
  const auto free = static_cast<double>(free_bytes);
  if (needed > free) {
    reject(
        "this run needs {} on {}, but {} is free: {} for the network and {} for a batch of {}; {}",
        size_text(needed), hardware.device.name(), size_text(free), size_text(network),
        size_text(batches), hardware.batch_size,
        network > batches ? "give model.layers fewer units" : "lower training.batch_size");
  }
  const Index rows = plan.sets->train ? plan.sets->train->rows() : 0;
  const Index shuffling = 2 * members * rows * Index{sizeof(std::int32_t)};
  return static_cast<Index>(needed) + shuffling;
}

std::vector<Dataset*> sets_that_fit(Plan& plan, Device device, Index free_bytes) {
  Datasets& sets = *plan.sets;
  if (!sets.train) return {};
  auto room = static_cast<double>(free_bytes);
  if (const Spec& training = plan.settings.training; training.has("device_memory")) {
    room = std::min(room, static_cast<double>(training.integer("device_memory")));
  }
  if (bytes_of(*sets.train) > room) {
    plan.notes.push_back(fmt::format(
        "data: the training rows take {}, but {} has room for {}, so they stream from the host",
        size_text(bytes_of(*sets.train)), device.name(), size_text(std::max(room, 0.0))));
  }
  std::vector<Dataset*> resident;
  const auto place = [&](Dataset& set) {
    if (bytes_of(set) > room) return;
    room -= bytes_of(set);
    resident.push_back(&set);
  };
  place(*sets.train);
  if (sets.validation) place(*sets.validation);
  for (Fold& fold : sets.folds) place(fold.validation);
  if (sets.test) place(*sets.test);
  return resident;
}

}  // namespace matchstick::detail
