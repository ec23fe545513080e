// The kernel that predicts with a narrow network. Each block keeps the weights in shared memory, as
// a resident block does, and each of its warpgroups takes 64 rows at a time forward in registers.

#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/features.hpp"
#include "kernels/internal/fused_prediction.hpp"
#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/planning/prediction.hpp"
#include "kernels/src/cuda/fused/resident/prediction_products.cuh"

namespace matchstick::detail::fused {
namespace {

constexpr int widest = resident_width * tile_side;

struct alignas(16) InputScaling {
  double offsets[widest];
  double scales[widest];
  double fills[widest];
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

template <class Product>
class Forward {
 public:
  MATCHSTICK_DEVICE Forward(const PredictionArguments& arguments, const ResidentBlock& block,
                            const InputScaling& scaling)
      : arguments_(arguments), block_(block), scaling_(scaling) {}

  /// Starts to load the warp's 16 rows from `first` on. Rows past the end repeat the last.
  MATCHSTICK_DEVICE void load(FloatTile (&loaded)[resident_width], Index first) const {
    const float* from[2];
    repeat<2>([&](int h) {
      const Index row = first + lane_index() / 4 + 8 * h;
      from[h] = arguments_.rows + (row < arguments_.count ? row : arguments_.count - 1) * width(0);
    });
    load_row_tiles(loaded, from, width(0), {0, tiles_for(width(0))});
  }

  /// Predicts the rows that have been loaded, and meanwhile loads those from `next` on.
  MATCHSTICK_DEVICE void predict(FloatTile (&loaded)[resident_width], Index first,
                                 Index next) const {
    FloatTile sums[resident_width];
    Product product;
    bool is_flawed[2] = {};
    const auto first_layer = [&]<int Depth>() {
      repeat<Depth>([&](int k) {
        const FloatTile inputs = encoded(loaded[k], k);
        each_value(
            [&](int h, int i) { is_flawed[h] |= !(fabsf(inputs.at[h][i]) <= Product::largest); });
        product.set(k, inputs);
      });
      product.template start<Depth>(sums, block_, 0);
      wait_wgmma_groups<0>(sums);
    };
    width(0) <= 2 * tile_side ? first_layer.template operator()<2>()
                              : first_layer.template operator()<resident_width>();
    load(loaded, next);
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      activate_before(layer, sums, product);
      if (layer == block_.last()) break;
      product.template start<resident_width>(sums, block_, layer);
      wait_wgmma_groups<0>(sums);
    }
    FloatTile outputs{};
    product.template start<resident_width>(outputs, block_, block_.last());
    wait_wgmma_groups<0>(outputs);
    apply_activations(outputs, block_.last() + 1);
    repeat<2>([&](int h) {
      const float flaw =
          LaneGroup<1, 3>{1}.sum([&](int /*slot*/) { return is_flawed[h] ? NAN : 0; });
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
      const auto filled = feature::fill_gap<double>(values.at[h][i], scaling_.fills[first + i]);
      values.at[h][i] = static_cast<float>(
          feature::Scaled()(filled, scaling_.offsets[first + i], scaling_.scales[first + i]));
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
                                         Product& product) const {
    if (arguments_.only_relu) {
      repeat<resident_width>([&](int k) { product.template set</*Relu=*/true>(k, sums[k]); });
      return;
    }
#pragma unroll 1
    for (int k = 0; k < resident_width; ++k) {
      FloatTile values = sums[0];
      apply_activations(values, layer);
      shift_down(sums);
      sums[resident_width - 1] = values;
    }
    repeat<resident_width>([&](int k) { product.set(k, sums[k]); });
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
};

template <class Product>
__global__ void __launch_bounds__(has_wgmma ? Product::warps* lanes : lanes, 1)
    prediction_kernel([[maybe_unused]] const __grid_constant__ PredictionArguments arguments) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) char weights[];
    __shared__ InputScaling scaling;
    const ResidentBlock block(arguments.step, weights);
    copy_as_block(&scaling, &arguments.scaling, sizeof scaling);
    const auto wait_for_parameters = [&] {
      sync_block();
      await_previous_kernel();
      return arguments.parameters;
    };
    load_weights<Product::warps * lanes>(
        block, arguments.step.resident.layers * Product::layer_bytes, wait_for_parameters,
        [&](const ParameterVector& vector, const float(&values)[4]) {
          Product::store(block, vector, values);
        });
    const Forward<Product> forward(arguments, block, scaling);
    const int in_warpgroup = warp_index() % 4 * tile_side;
    const Index stride = Index{gridDim.x} * Product::warps * tile_side;
    Index first = (Index{blockIdx.x} * Product::warps + warp_index()) * tile_side;
    FloatTile loaded[resident_width] = {};
    forward.load(loaded, first);
#pragma unroll 1
    for (; first - in_warpgroup < arguments.count; first += stride)
      forward.predict(loaded, first, first + stride);
  }
}

template <class Product>
Prediction prediction_with(Stream& stream, const Layout& layout, const PredictionSetup& setup) {
  const DeviceScope scope(stream.device());
  const auto kernel = prediction_kernel<Product>;
  if (attributes_of(kernel).maxThreadsPerBlock < Product::warps * lanes) return {};
  const auto shared_bytes = static_cast<unsigned>(layout.resident.layers * Product::layer_bytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             (resident_hidden_layers + 1) * Product::layer_bytes),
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
    const double offset = arguments.scaling.offsets[encoding.column] = encoding.parameters[0];
    const double scale = arguments.scaling.scales[encoding.column] = encoding.parameters[1];
    arguments.scaling.fills[encoding.column] = encoding.fill;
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
        std::min<Index>(multiprocessors, divide_up(rows.rows, Product::warps * tile_side));
    launch_kernel(stream, kernel,
                  {static_cast<unsigned>(blocks), Product::warps * lanes, shared_bytes}, arguments);
  };
}

Prediction make_gpu_prediction(Stream& stream, const Layout& layout, const PredictionSetup& setup) {
  return layout.network.fp16 ? prediction_with<Fp16Product>(stream, layout, setup)
                             : prediction_with<SplitProduct>(stream, layout, setup);
}

const bool is_registered = (gpu_prediction = make_gpu_prediction) != nullptr;

}  // namespace
}  // namespace matchstick::detail::fused
