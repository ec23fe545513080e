#include <algorithm>
#include <matchstick/kernels/detail/map_cpu.hpp>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/cpu/queue.hpp"

namespace matchstick::detail {
namespace {

/// Runs start at multiples of this within a row, whatever the thread count: a vector lane and the
/// scalar tail of a loop may differ in the last bit.
constexpr Index run_length = 512;

/// Holds one run of an operand that isn't contiguous.
struct alignas(64) Staging {
  std::array<char, run_length * sizeof(double)> bytes;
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

/// One thread's walk over its share of the runs.
class Walker {
 public:
  Walker(const MapPlan& plan, const void* functor, MapRun run)
      : plan_(plan), functor_(functor), run_(run) {
    for (int i = 0; i < plan.inputs; ++i) {
      inputs_[i] = &staging_[i];
      if (plan.views[i].data != nullptr) continue;
      with_scalar(AllScalars(), plan.input_scalar, [&]<class T>() {
        std::fill_n(reinterpret_cast<T*>(&staging_[i]), std::min(run_length, plan.out.columns),
                    T(static_cast<Arithmetic<T>>(plan.numbers[i])));
      });
    }
  }

  void compute(Index row, Index column) {
    const View& out = plan_.out;
    const Index count = std::min(run_length, out.columns - column);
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
    run_(functor_, direct ? to : &staging_.back(), inputs_.data(), static_cast<int>(count));
    if (!direct) copy_strided(out.scalar, to, out.column_stride, &staging_.back(), 1, count);
  }

 private:
  const MapPlan& plan_;
  const void* functor_;
  MapRun run_;
  std::array<const void*, max_map_inputs> inputs_{};
  std::array<Staging, max_map_inputs + 1> staging_;
};

}  // namespace

void map_runs(Stream& stream, const MapPlan& plan, const void* functor, MapRun run) {
  const View& out = plan.out;
  if (out.empty()) return;
  const Index runs_per_row = (out.columns + run_length - 1) / run_length;
  // On the tiled path, runs follow each other downwards, and so share the cache lines of a
  // transposed input.
  const bool downwards = plan.path == MapPath::tiled;
  const Index line = downwards ? out.rows : runs_per_row;
  const auto walk = [&](Index first, Index end) {
    Walker walker(plan, functor, run);
    Index outer = first / line;
    Index inner = first % line;
    for (Index i = first; i < end; ++i) {
      walker.compute(downwards ? inner : outer, (downwards ? outer : inner) * run_length);
      if (++inner == line) {
        inner = 0;
        ++outer;
      }
    }
  };
  CpuQueue::pool_of(stream).divide(out.rows * runs_per_row,
                                   elements_per_thread / std::min(run_length, out.columns), walk);
}

}  // namespace matchstick::detail
