// Puts the fused kernels' tables on the GPU, and launches the kernels.

#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/copy.hpp>
#include <span>

#include "kernels/internal/store.hpp"
#include "kernels/src/cuda/fused/launches.cuh"

namespace matchstick::detail::fused {
namespace {

constexpr Index tile_elements = Index{tile_side} * tile_side;

DeviceMember device_member(const Member& member, Tile* workspace, Tile* packed) {
  const auto decay = static_cast<float>(member.rule.weight_decay);
  DeviceMember result{.parameters = member.parameters,
                      .first_moments = member.first_moments,
                      .second_moments = member.second_moments,
                      .losses = member.losses,
                      .peaks = member.peaks,
                      .seed = member.seed,
                      .packed = packed,
                      .workspace = workspace,
                      .optimizer = {.sgd = Sgd(member.rule),
                                    .adam = Adam(member.rule),
                                    .weight_decay = decay,
                                    .bias_decay = member.decays_biases ? decay : 0,
                                    .is_adam = member.second_moments != nullptr},
                      .loss = {member.loss, member.network.widths.back()}};
  write_elementwise_ops(member.network, result.elementwise);
  return result;
}

/// Joins the tables that each block of a cluster copies to its shared memory.
std::vector<Tile> programs_of(const Layout& layout) {
  std::vector<Tile> programs;
  const auto append = [&]<class T>(const std::vector<T>& table, std::size_t part,
                                   std::size_t parts) {
    const std::size_t count = table.size() / parts;
    const auto* first = reinterpret_cast<const Tile*>(table.data() + part * count);
    programs.insert(programs.end(), first, first + count * (sizeof(T) / sizeof(Tile)));
  };
  for (int rank = 0; rank < layout.tiling.cluster; ++rank) {
    append(layout.tasks, rank, layout.tiling.cluster);
    append(layout.stages, rank, layout.tiling.cluster);
    append(layout.ops, 0, 1);
  }
  return programs;
}

class Runner final : public ChunkRunner {
 public:
  Runner(Stream& stream, std::shared_ptr<const Layout> layout, const RunnerInputs& inputs)
      : stream_(stream),
        layout_(std::move(layout)),
        members_(static_cast<unsigned>(inputs.members.size())),
        source_(upload(std::vector<RowSource>(1))),
        step_{.members = upload(allocate_members(inputs.members)),
              .source = source_,
              .states = inputs.states,
              .planar = inputs.planar,
              .cluster = layout_->tiling.cluster,
              .fp16 = layout_->network.fp16,
              .classes = inputs.classes,
              .softmax = layout_->network.softmax,
              .tiled = layout_->tiled,
              .resident = layout_->resident,
              .sliced = layout_->sliced} {
    step_.tiled.programs = upload(programs_of(*layout_));
    step_.tiled.parameter_tiles = upload(layout_->parameter_tiles);
    step_.tiled.groups = upload(layout_->groups);
    step_.resident.vectors = upload(layout_->vectors);
  }

  void pack_weights() override {
    if (layout_->tiling.form != Form::tiled) return;  // The other forms read the parameters.
    enqueue(packing_launch(step_, members_));
  }

  void set_rows(const RowSource& rows) override {
    store(stream_, source_, std::as_bytes(std::span(&rows, 1)));
  }

  void enqueue_chunk(Index rows) override { enqueue_step(0, rows); }

  void enqueue_step(Index index, Index rows) override {
    for (const Launch& launch : launches_for(*layout_, step_, members_, index, rows))
      enqueue(launch);
  }

  std::function<void()> record_chunk(Index rows) override {
    const DeviceScope scope(stream_.device());
    const CudaGraph graph = chain_as_graph(launches_for(*layout_, step_, members_, 0, rows));
    return CudaQueue::of(stream_).launcher_of(graph);
  }

 private:
  void enqueue(const Launch& launch) {
    launch_kernel(stream_, launch.kernel, launch.geometry, launch.step);
  }

  /// Gives each member its workspace and its packed weights, and fills its column of ones.
  std::vector<DeviceMember> allocate_members(const std::vector<Member>& members) {
    const Index tiles_each = layout_->workspace_tiles + layout_->packed_tiles;
    const Scalar operand = layout_->network.fp16 ? Scalar::float16 : Scalar::bfloat16;
    const View memory =
        buffers_.emplace_back(stream_.device(), operand, members_, tiles_each * tile_elements)
            .view();
    const Index column = layout_->tiled.saved_pitch * tile_elements;
    ops::fill(stream_, memory.slice_columns(ones_column * column, column), 1);
    std::vector<DeviceMember> table;
    auto* workspace = static_cast<Tile*>(memory.data);
    for (const Member& member : members) {
      table.push_back(
          device_member(member, workspace, workspace + layout_->workspace_tiles * lanes));
      workspace += tiles_each * lanes;
    }
    return table;
  }

  template <class T>
  T* upload(const std::vector<T>& table) {
    if (table.empty()) return nullptr;
    static_assert(sizeof(T) % sizeof(std::int32_t) == 0);
    const auto bytes = static_cast<Index>(table.size() * sizeof(T));
    void* copy = buffers_.emplace_back(stream_.device(), Scalar::int32, 1, bytes / 4).view().data;
    stream_.queue().copy_rows(copy, bytes, table.data(), bytes, 1, bytes);
    stream_.synchronize();
    return static_cast<T*>(copy);
  }

  Stream& stream_;
  std::shared_ptr<const Layout> layout_;
  unsigned members_;
  std::vector<Buffer> buffers_;
  RowSource* source_;
  StepArguments step_;
};

int attribute(cudaDeviceAttr name, Device device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device.index()), "describe the GPU");
  return value;
}

/// Lets a kernel have all the shared memory that the GPU offers, and returns its dynamic part.
int allow_all_shared_memory(Kernel kernel, Device device) {
  const int bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) -
                    static_cast<int>(attributes_of(kernel).sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "give a kernel its shared memory");
  return bytes;
}

int clusters_at_once(unsigned size, int shared_bytes) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{size,    lanes,    static_cast<std::size_t>(shared_bytes),
                                  nullptr, &cluster, 1};
  int count = 0;
  check(cudaOccupancyMaxActiveClusters(&count, tiled_kernels()[0], &config),
        "count the GPU's clusters");
  return count;
}

class CudaKernels final : public Kernels {
 public:
  CudaKernels() noexcept { kernels = this; }

  /// A new GPU may be running PTX for an older one, so the loaded kernels decide what is available,
  /// and not the GPU's compute capability.
  std::optional<GpuLimits> limits_of(Device device) const override {
    const DeviceScope scope(device);
    const int architecture = attributes_of(tiled_kernels()[0]).ptxVersion;
    if (architecture < 80) return std::nullopt;
    GpuLimits gpu{attribute(cudaDevAttrMultiProcessorCount, device), INT_MAX,
                  attributes_of(resident_kernels()[0]).maxThreadsPerBlock >= resident_threads};
    for (const std::span<const Kernel> of_form :
         {tiled_kernels(), resident_kernels(), sliced_kernels()}) {
      for (const Kernel kernel : of_form)
        gpu.shared_bytes = std::min(gpu.shared_bytes, allow_all_shared_memory(kernel, device));
    }
    if (architecture >= 90 && attribute(cudaDevAttrClusterLaunch, device) != 0) {
      for (int size = 1; size <= max_cluster; ++size) {
        gpu.clusters[size] = clusters_at_once(size, gpu.shared_bytes);
      }
    }
    return gpu;
  }

  std::unique_ptr<ChunkRunner> make_runner(Stream& stream, std::shared_ptr<const Layout> layout,
                                           const RunnerInputs& inputs) const override {
    return std::make_unique<Runner>(stream, std::move(layout), inputs);
  }
};

const CudaKernels cuda_kernels;

}  // namespace
}  // namespace matchstick::detail::fused
