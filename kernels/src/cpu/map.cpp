#include <algorithm>
#include <matchstick/kernels/detail/map_cpu.hpp>
#include <matchstick/kernels/detail/rounding.hpp>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/cpu/queue.hpp"

namespace matchstick::detail {
namespace {

/// Chunks start at multiples of this within a row, whatever the thread count, because a vector lane
/// and the scalar tail of a loop may differ in the last bit.
constexpr Index chunk_length = 512;

/// Holds one chunk of an operand that isn't contiguous.
struct alignas(64) Staging {
  std::array<char, chunk_length * sizeof(double)> bytes;
};

void copy_strided(Scalar scalar, void* to, Index to_stride, const void* from, Index from_stride,
                  Index count) {
  with_scalar(AllScalars(), scalar, [&]<class T>() {
    for (Index i = 0; i < count; ++i) {
      static_cast<T*>(to)[i * to_stride] = static_cast<const T*>(from)[i * from_stride];
    }
  });
}

Index byte_offset(const ConstView& view, Index row, Index column) {
  return (row * view.row_stride + column * view.column_stride) * size_of(view.scalar);
}

/// Computes chunks of the output for one thread. It stages numbers and strided operands in
/// contiguous memory, so that the formula sees only arrays.
class ChunkMapper {
 public:
  ChunkMapper(const MapPlan& plan, const void* functor, ChunkFunction function)
      : plan_(plan), functor_(functor), function_(function) {
    for (int i = 0; i < plan.inputs; ++i) {
      inputs_[i] = &staging_[i];
      if (plan.views[i].data != nullptr) continue;
      with_scalar(AllScalars(), plan.input_scalar, [&]<class T>() {
        std::fill_n(
            reinterpret_cast<T*>(&staging_[i]), std::min(chunk_length, plan.out.columns),
            Codec<T>(plan.input_scalar).encode(static_cast<Arithmetic<T>>(plan.numbers[i])));
      });
    }
  }

  void compute(Index row, Index column) {
    const View& out = plan_.out;
    const Index count = std::min(chunk_length, out.columns - column);
    for (int i = 0; i < plan_.inputs; ++i) {
      const ConstView& view = plan_.views[i];
      if (view.data == nullptr) continue;
      const char* from = static_cast<const char*>(view.data) + byte_offset(view, row, column);
      if (view.column_stride == 1) {
        inputs_[i] = from;
      } else {
        copy_strided(view.scalar, &staging_[i], 1, from, view.column_stride, count);
      }
    }
    void* to = static_cast<char*>(out.data) + byte_offset(out, row, column);
    const bool direct = out.column_stride == 1;
    function_(plan_, functor_, direct ? to : &staging_.back(), inputs_.data(),
              static_cast<int>(count));
    if (!direct) copy_strided(out.scalar, to, out.column_stride, &staging_.back(), 1, count);
  }

 private:
  const MapPlan& plan_;
  const void* functor_;
  ChunkFunction function_;
  std::array<const void*, max_map_inputs> inputs_{};
  std::array<Staging, max_map_inputs + 1> staging_;
};

}  // namespace

void map_chunks(Stream& stream, const MapPlan& plan, const void* functor, ChunkFunction function) {
  const View& out = plan.out;
  if (out.empty()) return;
  const Index chunks_per_row = divide_up(out.columns, chunk_length);
  // On the tiled path, chunks follow each other downwards, and so share the cache lines of a
  // transposed input.
  const bool downwards = plan.path == MapPath::tiled;
  const Index line = downwards ? out.rows : chunks_per_row;
  const auto map_range = [&](Index first, Index end) {
    ChunkMapper mapper(plan, functor, function);
    Index outer = first / line;
    Index inner = first % line;
    for (Index i = first; i < end; ++i) {
      mapper.compute(downwards ? inner : outer, (downwards ? outer : inner) * chunk_length);
      if (++inner == line) {
        inner = 0;
        ++outer;
      }
    }
  };
  CpuQueue::pool_of(stream).divide(out.rows * chunks_per_row,
                                   elements_per_thread / std::min(chunk_length, out.columns),
                                   map_range);
}

}  // namespace matchstick::detail
