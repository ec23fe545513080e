#pragma once

// The GPU kernels of element-wise operations: the vector, strided and tiled paths of `MapPlan`.

#include <matchstick/kernels/detail/launch.cuh>
#include <matchstick/kernels/detail/map_plan.hpp>
#include <utility>

namespace matchstick::detail {

/// Adjacent elements that move in one access.
template <class T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T items[Width];
};

/// An input is a strided matrix, or a single number if `data` is null.
template <class T>
struct MapInput {
  const T* data;
  Index row_stride;
  Index column_stride;
  T number;

  __device__ T operator()(Index row, Index column) const {
    return data == nullptr ? number : data[row * row_stride + column * column_stride];
  }
};

template <class Out, class In, class Functor, std::size_t... I>
struct MapOperands {
  static constexpr int inputs = sizeof...(I);
  using Output = Out;
  using Input = In;

  Functor functor;
  Out* out;
  Index row_stride;
  Index column_stride;
  Index rows;
  Index columns;
  MapInput<In> in[inputs];
  Codec<Out> out_codec;
  Codec<In> in_codec;

  /// Applies the functor to `value(0)`, `value(1)` and so on.
  template <class Value>
  __device__ Out compute(const Value& value) const {
    return out_codec.encode(static_cast<Arithmetic<Out>>(functor(in_codec.decode(value(I))...)));
  }
};

/// The functor of `each_kernel` for the vector and strided paths. One item is `Width` adjacent
/// columns, which is a 16-byte access on the vector path. If `Width` is 1, any strides are allowed.
/// The last item of a row may be short.
template <int Width, class Operands>
struct MapFunctor {
  using In = typename Operands::Input;
  using Out = typename Operands::Output;
  struct Item {
    Pack<In, Width> in[Operands::inputs];
  };
  Operands operands;

  __device__ Item load(Index row, Index item) const {
    const Index column = item * Width;
    const Index left = operands.columns - column;
    Item loaded;
#pragma unroll
    for (int i = 0; i < Operands::inputs; ++i) {
      const MapInput<In>& input = operands.in[i];
      if (Width == 1 || input.column_stride == 0) {
        const In value = input(row, column);
#pragma unroll
        for (In& lane : loaded.in[i].items) lane = value;
        continue;
      }
      const In* from = input.data + row * input.row_stride + column;
      if (left >= Width) {
        loaded.in[i] = *reinterpret_cast<const Pack<In, Width>*>(from);
      } else {
#pragma unroll
        for (int k = 0; k < Width; ++k) loaded.in[i].items[k] = from[k < left ? k : 0];
      }
    }
    return loaded;
  }

  __device__ void store(Index row, Index item, const Item& loaded) const {
    Pack<Out, Width> results;
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      results.items[k] = operands.compute([&](int i) { return loaded.in[i].items[k]; });
    }
    const Index column = item * Width;
    const Index left = operands.columns - column;
    Out* to = operands.out + row * operands.row_stride +
              (Width == 1 ? column * operands.column_stride : column);
    if (Width == 1 || left >= Width) {
      *reinterpret_cast<Pack<Out, Width>*>(to) = results;
    } else {
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        if (k < left) to[k] = results.items[k];
      }
    }
  }
};

/// A tile's side is the largest for which all inputs fit in a block's default shared memory.
template <class Operands>
inline constexpr int tile_side = [] {
  const std::size_t bytes = Operands::inputs * sizeof(typename Operands::Input);
  return bytes <= 8 ? 64 : bytes <= 40 ? 32 : 16;
}();

/// A block reads one square tile of each input along that input's own memory order, so that every
/// read is coalesced, and transposes it in shared memory. The spare column avoids bank conflicts.
template <class Operands>
__global__ void __launch_bounds__(block_threads)
    tiled_kernel(const __grid_constant__ Operands operands) {
  using In = typename Operands::Input;
  constexpr int side = tile_side<Operands>;
  constexpr int lines = block_threads / side;
  __shared__ In tiles[Operands::inputs][side][side + 1];
  await_previous_kernel();

  const Index left = Index{blockIdx.x} * side;
  const int width = static_cast<int>(min(operands.columns - left, Index{side}));
  const int x = threadIdx.x;
#pragma unroll 1
  for (Index top = Index{blockIdx.y} * side; top < operands.rows; top += Index{gridDim.y} * side) {
    const int height = static_cast<int>(min(operands.rows - top, Index{side}));
#pragma unroll
    for (int i = 0; i < Operands::inputs; ++i) {
      const MapInput<In>& input = operands.in[i];
      const bool transposed = input.row_stride == 1;
      const int line_count = x < (transposed ? height : width) ? (transposed ? width : height) : 0;
      const Index along = transposed ? 1 : input.column_stride;
      const Index across = transposed ? input.column_stride : input.row_stride;
      const Index start = top * input.row_stride + left * input.column_stride + x * along;
      In values[side / lines];
#pragma unroll
      for (int k = 0; k < side / lines; ++k) {
        const int y = threadIdx.y + k * lines;
        values[k] = input.data && y < line_count ? input.data[start + y * across] : input.number;
      }
#pragma unroll
      for (int k = 0; k < side / lines; ++k) {
        const int y = threadIdx.y + k * lines;
        (transposed ? tiles[i][x][y] : tiles[i][y][x]) = values[k];
      }
    }
    __syncthreads();
    auto* out = operands.out + top * operands.row_stride + (left + x) * operands.column_stride;
#pragma unroll 2
    for (int y = threadIdx.y; y < (x < width ? height : 0); y += lines) {
      out[y * operands.row_stride] = operands.compute([&](int i) { return tiles[i][y][x]; });
    }
    __syncthreads();
  }
}

template <class Out, class In, class Functor, std::size_t... I>
void map_on_cuda(Stream& stream, const MapPlan& plan, const Functor& functor,
                 std::index_sequence<I...> /*inputs*/) {
  using Operands = MapOperands<Out, In, Functor, I...>;
  const View& out = plan.out;
  if (out.empty()) return;
  const Codec<In> in_codec(plan.input_scalar);
  const Operands operands{functor,
                          static_cast<Out*>(out.data),
                          out.row_stride,
                          out.column_stride,
                          out.rows,
                          out.columns,
                          {{static_cast<const In*>(plan.views[I].data), plan.views[I].row_stride,
                            plan.views[I].column_stride,
                            in_codec.encode(static_cast<Arithmetic<In>>(plan.numbers[I]))}...},
                          Codec<Out>(out.scalar),
                          in_codec};

  if (plan.path == MapPath::vector) {
    constexpr int width = vector_width(sizeof(Out), sizeof(In));
    each_on_cuda<Operands::inputs == 1 ? 2 : 1>(stream, out.rows, divide_up(out.columns, width),
                                                MapFunctor<width, Operands>{operands});
  } else if (plan.path == MapPath::strided) {
    each_on_cuda<2>(stream, out.rows, out.columns, MapFunctor<1, Operands>{operands});
  } else {
    constexpr int side = tile_side<Operands>;
    const dim3 grid(static_cast<unsigned>(divide_up(out.columns, side)),
                    static_cast<unsigned>(std::min(divide_up(out.rows, side), max_grid_y)));
    launch_kernel(stream, tiled_kernel<Operands>, {grid, dim3(side, block_threads / side)},
                  operands);
  }
}

}  // namespace matchstick::detail
