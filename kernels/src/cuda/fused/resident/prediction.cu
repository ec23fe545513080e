// The kernel that predicts with a narrow network. Each block keeps the weights in shared memory, as
// a resident block does, and each of its warpgroups takes 64 rows at a time forward in registers.

#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/features.hpp"
#include "kernels/internal/fused_prediction.hpp"
#include "kernels/src/cuda/fused/batch.cuh"
#include "kernels/src/cuda/fused/elementwise.cuh"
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
  int whole_turns;  ///< The number of turns in which every warp has 16 rows.
  int rows_in_last_turn;
  bool only_relu;
  bool scales_inputs;
  bool scales_outputs;
  InputScaling scaling;
  Decoding decodings[tile_side];
  ElementwiseOp activations[max_elementwise_ops];
};

/// Takes a warp's rows forward, 16 in each *turn*. It advances its pointers from turn to turn,
/// since computing them anew would add to the time of the products.
template <class Product>
class Forward {
 public:
  MATCHSTICK_DEVICE Forward(const PredictionArguments& arguments, const ResidentBlock& block,
                            const InputScaling& scaling)
      : arguments_(arguments), block_(block), scaling_(scaling) {
    const int tile = static_cast<int>(blockIdx.x) * Product::warps + warp_index();
    const auto turns_from = [&](int row) {
      return arguments.whole_turns + int{row < arguments.rows_in_last_turn};
    };
    warpgroup_turns_ = turns_from(tile / 4 * warpgroup_rows);
    repeat<2>([&](int h) {
      const int row = tile * tile_side + lane_index() / 4 + 8 * h;
      row_turns_[h] = pinned_in_register(turns_from(row));
      inputs_[h] = arguments.rows + (row_turns_[h] > 0 ? row * width(0) : 0);
      outputs_[h] = arguments.out + (row * columns() + lane_index() % 4 * 4);
    });
  }

  MATCHSTICK_DEVICE void run() {
    FloatTile loaded[resident_width] = {};
    load(loaded);
#pragma unroll 1
    for (int turn = 0; turn < warpgroup_turns_; ++turn) predict(loaded, turn);
  }

 private:
  MATCHSTICK_DEVICE void load(FloatTile (&loaded)[resident_width]) const {
    load_row_tiles(loaded, inputs_, width(0), {0, tiles_for(width(0))});
  }

  /// Predicts the rows that have been loaded, and meanwhile loads the next.
  MATCHSTICK_DEVICE void predict(FloatTile (&loaded)[resident_width], int turn) {
    FloatTile sums[resident_width];
    Product product;
    // An input that the product can't hold makes its row's factors NaN, and so each layer's sums.
    Tile factors = bias_factors(Product::type());
    const auto first_layer = [&]<int Depth>() {
      if (arguments_.scales_inputs) repeat<Depth>([&](int k) { encode(loaded[k], k); });
      repeat<Depth>([&](int k) {
        product.set(k, loaded[k]);
        repeat<4>([&](int i) {
          std::uint32_t& pair = factors.words[i % 2];
          pair = plus_zero_times(Product::type().fp16, pair, product.wholes[k].words[i]);
        });
      });
      product.template start<Depth>(sums, block_, 0, factors);
      wait_wgmma_groups<0>(sums);
    };
    block_.has_many_inputs() ? first_layer.template operator()<resident_width>()
                             : first_layer.template operator()<2>();
    // Past the end, a lane loads its last row again.
    repeat<2>([&](int h) { inputs_[h] += turn + 1 < row_turns_[h] ? stride() * width(0) : 0; });
    load(loaded);
#pragma unroll 1
    for (int layer = 1;; ++layer) {
      activate_before(layer, sums, product);
      if (layer == block_.last()) break;
      product.template start<resident_width>(sums, block_, layer, factors);
      wait_wgmma_groups<0>(sums);
    }
    FloatTile outputs{};
    product.template start<resident_width>(outputs, block_, block_.last(), factors);
    wait_wgmma_groups<0>(outputs);
    apply_activations</*KeepsNaN=*/true>(outputs, block_.last() + 1);
    store(outputs, turn);
  }

  MATCHSTICK_DEVICE int width(int boundary) const {
    return arguments_.step.resident.boundaries[boundary].width;
  }

  MATCHSTICK_DEVICE int columns() const { return width(block_.last() + 1); }
  MATCHSTICK_DEVICE static int stride() { return gridDim.x * Product::warps * tile_side; }

  /// The padding stays zero.
  MATCHSTICK_DEVICE void encode(FloatTile& values, int tile) const {
    const int first = tile * tile_side + lane_index() % 4 * 4;
    each_value([&](int h, int i) {
      const auto filled = feature::fill_gap<double>(values.at[h][i], scaling_.fills[first + i]);
      values.at[h][i] = static_cast<float>(
          feature::Scaled()(filled, scaling_.offsets[first + i], scaling_.scales[first + i]));
    });
  }

  /// Without `KeepsNaN`, a ReLU turns NaN into 0.
  template <bool KeepsNaN = false>
  MATCHSTICK_DEVICE void apply_activations(FloatTile& values, int boundary) const {
    const Span ops = arguments_.step.resident.boundaries[boundary].elementwise;
#pragma unroll 1
    for (int i = 0; i < ops.count; ++i) {
      const FloatTile before = values;
      FloatTile unused_derivatives{};
      activate(values, unused_derivatives, arguments_.activations[ops.first + i]);
      each_value([&](int h, int j) {
        if (KeepsNaN && isnan(before.at[h][j])) values.at[h][j] = NAN;
      });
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

  MATCHSTICK_DEVICE void store(FloatTile outputs, int turn) {
    const int first = lane_index() % 4 * 4;
    if (arguments_.scales_outputs) {
      each_value([&](int h, int i) {
        const Decoding& how = arguments_.decodings[first + i];
        outputs.at[h][i] = static_cast<float>(
            feature::decode<double>(outputs.at[h][i], how.offset, how.divisor, how.low, how.high));
      });
    }
    repeat<2>([&](int h) {
      const int count = turn < row_turns_[h] ? filled_ : 0;
      repeat<4>([&](int i) { store_if(i < count, outputs_[h] + i, outputs.at[h][i]); });
      outputs_[h] += stride() * columns();
    });
  }

  const PredictionArguments& arguments_;
  ResidentBlock block_;
  const InputScaling& scaling_;
  /// The number of outputs from the lane's first on.
  int filled_ = pinned_in_register(columns() - lane_index() % 4 * 4);
  int warpgroup_turns_;
  int row_turns_[2];  ///< These three are for each of the lane's two rows in a tile.
  const float* inputs_[2];
  float* outputs_[2];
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
    Forward<Product>(arguments, block, scaling).run();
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
    if (rows.rows == 0) return;
    arguments.rows = static_cast<const float*>(rows.data);
    arguments.out = static_cast<float*>(out.data);
    const Index blocks =
        std::min<Index>(multiprocessors, divide_up(rows.rows, Product::warps * tile_side));
    const Index rows_in_turn = blocks * Product::warps * tile_side;
    arguments.whole_turns = static_cast<int>(rows.rows / rows_in_turn);
    arguments.rows_in_last_turn = static_cast<int>(rows.rows % rows_in_turn);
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
