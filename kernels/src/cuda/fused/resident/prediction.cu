// The kernel that predicts with a narrow network. Each block keeps the weights in shared memory, as
// a resident block does, and each of its warpgroups takes 64 rows at a time forward in registers.

#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/features.hpp"
#include "kernels/internal/fused_prediction.hpp"
#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/planning/prediction.hpp"
#include "kernels/src/cuda/fused/resident/parameters.cuh"

namespace matchstick::detail::fused {
namespace {

constexpr int prediction_warps = 16;
constexpr int widest = resident_width * tile_side;

struct alignas(16) InputScaling {
  float offsets[widest];
  float scales[widest];
  float fills[widest];
};

struct PredictionArguments {
  StepArguments step;  ///< Only its resident tables are set.
  const float* parameters;
  const float* rows;
  float* out;
  Index count;
  bool only_relu;
  bool scales_inputs;
  bool scales_outputs;
  InputScaling scaling;
  Decoding decodings[tile_side];
  ElementwiseOp activations[max_elementwise_ops];
};

class Forward {
 public:
  MATCHSTICK_DEVICE Forward(const PredictionArguments& arguments, const ResidentBlock& block,
                            const InputScaling& scaling)
      : arguments_(arguments), block_(block), scaling_(scaling) {}

  /// Starts to load the warp's 16 rows from `first` on. Rows past the end repeat the last.
  MATCHSTICK_DEVICE void load(Index first) {
    const float* from[2];
    repeat<2>([&](int h) {
      const Index row = first + lane_index() / 4 + 8 * h;
      from[h] = arguments_.rows + (row < arguments_.count ? row : arguments_.count - 1) * width(0);
    });
    load_row_tiles(loaded_, from, width(0), {0, tiles_for(width(0))});
  }

  /// Predicts the rows that have been loaded, and meanwhile loads those from `next` on.
  MATCHSTICK_DEVICE void predict(Index first, Index next) {
    FloatTile sums[resident_width];
    Tile tiles[resident_width] = {};
    __half2 zero_or_nan[2] = {};
    repeat<resident_width>([&](int k) {
      if (k * tile_side >= width(0)) return;
      tiles[k] = operands_.round(encoded(loaded_[k], k));
      repeat<4>([&](int i) {
        zero_or_nan[i % 2] =
            __hfma2(bit_cast<__half2>(tiles[k].words[i]), bit_cast<__half2>(0), zero_or_nan[i % 2]);
      });
    });
    start_forward<resident_width>(operands_, sums, tiles, block_.weights(0));
    load(next);
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      wait_wgmma_groups<0>(sums);
      activate_before(layer, sums, tiles);
      if (layer == block_.last()) break;
      start_forward<resident_width>(operands_, sums, tiles, block_.weights(layer));
    }
    FloatTile outputs{};
    start_forward<resident_width>(operands_, outputs, tiles, block_.weights(block_.last()));
    wait_wgmma_groups<0>(outputs);
    apply_activations(outputs, block_.last() + 1);
    repeat<2>([&](int h) {
      const float own = __low2float(zero_or_nan[h]) + __high2float(zero_or_nan[h]);
      const float flaw = LaneGroup<1, 3>{1}.sum([&](int /*slot*/) { return own; });
      store(first + lane_index() / 4 + 8 * h, outputs.at[h], flaw);
    });
  }

 private:
  MATCHSTICK_DEVICE int width(int boundary) const {
    return arguments_.step.resident.boundaries[boundary].width;
  }

  MATCHSTICK_DEVICE FloatTile encoded(FloatTile values, int tile) const {
    if (!arguments_.scales_inputs) return values;
    const int first = tile * tile_side + lane_index() % 4 * 4;
    each_value([&](int h, int i) {
      const bool is_gap = isnan(values.at[h][i]);
      const feature::Filled<float> filled{is_gap ? scaling_.fills[first + i] : values.at[h][i],
                                          is_gap};
      values.at[h][i] =
          feature::Scaled()(filled, scaling_.offsets[first + i], scaling_.scales[first + i]);
    });
    return values;
  }

  MATCHSTICK_DEVICE void apply_activations(FloatTile& values, int boundary) const {
    const Span ops = arguments_.step.resident.boundaries[boundary].elementwise;
#pragma unroll 1
    for (int i = 0; i < ops.count; ++i) {
      FloatTile unused_derivatives{};
      activate(values, unused_derivatives, arguments_.activations[ops.first + i]);
    }
  }

  MATCHSTICK_DEVICE void activate_before(int layer, FloatTile (&sums)[resident_width],
                                         Tile (&tiles)[resident_width]) const {
    if (arguments_.only_relu) {
      repeat<resident_width>([&](int k) { tiles[k] = operands_.round</*Relu=*/true>(sums[k]); });
      return;
    }
#pragma unroll 1
    for (int k = 0; k < resident_width; ++k) {
      apply_activations(sums[0], layer);
      shift_down(tiles);
      tiles[resident_width - 1] = operands_.round(sums[0]);
      shift_down(sums);
    }
  }

  MATCHSTICK_DEVICE void store(Index row, const float (&outputs)[4], float flaw) const {
    const int columns = width(block_.last() + 1);
    repeat<4>([&](int i) {
      const int column = lane_index() % 4 * 4 + i;
      if (column >= columns || row >= arguments_.count) return;
      float value = outputs[i] + flaw;
      if (const Decoding& how = arguments_.decodings[column]; arguments_.scales_outputs)
        value = static_cast<float>(
            feature::decode<double>(value, how.offset, how.divisor, how.low, how.high));
      arguments_.out[row * columns + column] = value;
    });
  }

  const PredictionArguments& arguments_;
  ResidentBlock block_;
  const InputScaling& scaling_;
  Operands operands_{/*fp16=*/true};
  FloatTile loaded_[resident_width] = {};
};

__global__ void __launch_bounds__(has_wgmma ? prediction_warps* lanes : lanes, 1)
    prediction_kernel([[maybe_unused]] const __grid_constant__ PredictionArguments arguments) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) char weights[];
    __shared__ InputScaling scaling;
    const ResidentBlock block(arguments.step, weights);
    copy_as_block(&scaling, &arguments.scaling, sizeof scaling);
    Forward forward(arguments, block, scaling);
    const int in_warpgroup = warp_index() % 4 * tile_side;
    const Index stride = Index{gridDim.x} * prediction_warps * tile_side;
    Index first = (Index{blockIdx.x} * prediction_warps + warp_index()) * tile_side;
    load_weights(block, {/*fp16=*/true}, [&] {
      sync_block();
      await_previous_kernel();
      forward.load(first);
      return arguments.parameters;
    });
#pragma unroll 1
    for (; first - in_warpgroup < arguments.count; first += stride)
      forward.predict(first, first + stride);
  }
}

Prediction make_gpu_prediction(Stream& stream, const Layout& layout, const PredictionSetup& setup) {
  const DeviceScope scope(stream.device());
  if (attributes_of(prediction_kernel).maxThreadsPerBlock < prediction_warps * lanes) return {};
  const auto shared_bytes = static_cast<unsigned>(ResidentMemory::weights(layout.resident.layers));
  check(cudaFuncSetAttribute(prediction_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             ResidentMemory::weights(resident_hidden_layers + 1)),
        "give a kernel its shared memory");
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                               stream.device().index()),
        "describe the GPU");

  const auto words = static_cast<Index>(layout.vectors.size() * sizeof(ParameterVector) / 4);
  const auto vectors = std::make_shared<Buffer>(stream.device(), Scalar::int32, 1, words);
  transfer(stream, vectors->view(), {layout.vectors.data(), Scalar::int32, 1, words});
  stream.synchronize();

  PredictionArguments arguments{.step = {.resident = layout.resident},
                                .parameters = setup.parameters,
                                .only_relu = layout.only_relu};
  arguments.step.resident.vectors = static_cast<const ParameterVector*>(vectors->view().data);
  for (const Encoding& encoding : setup.encodings) {
    const float offset = arguments.scaling.offsets[encoding.column] =
        static_cast<float>(encoding.parameters[0]);
    const float scale = arguments.scaling.scales[encoding.column] =
        static_cast<float>(encoding.parameters[1]);
    arguments.scaling.fills[encoding.column] = static_cast<float>(encoding.fill);
    arguments.scales_inputs |= offset != 0 || scale != 1 || !std::isnan(encoding.fill);
  }
  std::ranges::copy(setup.decodings, arguments.decodings);
  arguments.scales_outputs = std::ranges::any_of(setup.decodings, [](const Decoding& how) {
    return how.offset != 0 || how.divisor != 1 || std::isfinite(how.low) || std::isfinite(how.high);
  });
  write_elementwise_ops(layout.network, arguments.activations);
  return [=, &stream, vectors = vectors](View out, ConstView rows) mutable {
    arguments.rows = static_cast<const float*>(rows.data);
    arguments.out = static_cast<float*>(out.data);
    arguments.count = rows.rows;
    const Index blocks =
        std::min<Index>(multiprocessors, divide_up(rows.rows, prediction_warps * tile_side));
    launch_kernel(stream, prediction_kernel,
                  {static_cast<unsigned>(blocks), prediction_warps * lanes, shared_bytes},
                  arguments);
  };
}

const bool is_registered = (gpu_prediction = make_gpu_prediction) != nullptr;

}  // namespace
}  // namespace matchstick::detail::fused
