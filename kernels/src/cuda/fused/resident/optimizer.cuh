#pragma once

// How a persistent cluster updates its weights.

#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/peaks.cuh"
#include "kernels/src/cuda/fused/resident/weights.cuh"

namespace matchstick::detail::fused {

MATCHSTICK_DEVICE FourParameters parameters_of(const ParameterVector& vector) {
  return {vector.offset, vector.filled, vector.biases != 0};
}

/// Reads a vector's gradient, for which `load(gap)` gives the pair of floats so many bytes into it.
template <class Load>
MATCHSTICK_DEVICE float4 gradient_from(const Load& load) {
  const float2 pairs[2] = {load(0), load(gradient_gap)};
  return bit_cast<float4>(pairs);
}

/// The optimizer of a persistent cluster. The slots are dealt out to its blocks, and those of a
/// block to its warps. A slot's state is [vectors, values, first moments, second moments][lane], so
/// each thread reads only what it wrote.
class ClusterOptimizer {
 public:
  MATCHSTICK_DEVICE ClusterOptimizer(const ResidentBlock& block, Operands operands)
      : block_(block), step_(block.step), operands_(operands) {}

  MATCHSTICK_DEVICE void load() const {
    each_slot([&](int slot, int place) {
      const ParameterVector vector = step_.resident.vectors[slot * lanes + lane_index()];
      write</*FirstPart=*/0>(place, {vector, load_state(parameters_of(vector), shared_member())});
    });
  }

  MATCHSTICK_DEVICE void store() const {
    each_slot([&](int /*slot*/, int place) {
      const Slot slot = read(place);
      store_state(parameters_of(slot.vector), shared_member(), slot.held);
    });
  }

  /// Ends the kernel's `count`-th step. All updating threads of the cluster call it, once they have
  /// done their part for the gradient. It takes the largest peak that the thread has seen, and
  /// returns that of the next step. In a lone block, threads with `comes_last` join the barrier
  /// before they load their state, so that they don't delay the others.
  MATCHSTICK_DEVICE float update(int count, const StepScale& scale, float peak, bool comes_last) {
    // Otherwise the addresses that follow from this would take up registers from step to step.
    materialize(first_state_);
    return step_.cluster > 1 ? update_as<true>(count, scale, peak, comes_last)
                             : update_as<false>(count, scale, peak, comes_last);
  }

  /// The cluster's other threads call this for each update, since its barriers count every thread.
  MATCHSTICK_DEVICE static void pass_barriers(const StepArguments& step) {
    if (step.cluster == 1) return;
    repeat<2>([](int /*barrier*/) {
      arrive_at_cluster();
      wait_for_cluster();
    });
  }

 private:
  struct Slot {
    ParameterVector vector;
    ParameterState held;
  };

  static constexpr int slot_parts = sizeof(Slot) / sizeof(Tile);
  /// The distance between two slots of a warp, in tiles.
  static constexpr int place_stride = updating_warps * slot_parts;

  template <bool Clustered>
  MATCHSTICK_DEVICE float update_as(int count, const StepScale& scale, float peak,
                                    bool comes_last) const {
    const int cluster = Clustered ? step_.cluster : 1;
    const PeakExchange<updating_warps, max_cluster> peaks{cluster};
    if constexpr (Clustered) release_to_cluster();
    if (!Clustered && comes_last) sync_first(updating_warps * lanes);
    if (Clustered && first_slot_ < cluster && lane_index() == 0)
      block_.updated().expect(step_.resident.received_bytes[blockIdx.x] +
                              (operands_.fp16 ? peaks.bytes() : 0));
    __syncwarp();
    const StepState now = block_.states()[count];
    const MemberOptimizer optimizer = block_.optimizer();
    // A lone block's warps have several slots each, and load their state two slots ahead.
    constexpr int ahead = Clustered ? 1 : 2;
    const int stride = updating_warps * cluster;
    int left = step_.resident.slots - first_slot_;
    int place = 0;
    Slot slots[ahead] = {};
    repeat<ahead>([&](int i) {
      if (left > i * stride) slots[i] = read(i * place_stride);
    });
    if constexpr (Clustered) wait_for_cluster();
    if (!Clustered && !comes_last) sync_first(updating_warps * lanes);
    __builtin_assume(Clustered == (cluster > 1));
    with_optimizer(optimizer, [&](const MemberOptimizer& chosen) {
      const auto update_slot = [&](Slot& slot) {
        const float4 sums = gradient_of<Clustered>(slot.vector);
        peak = fmaxf(peak,
                     update_state(parameters_of(slot.vector), slot.held, sums, chosen, now, scale));
        store_operands(block_, slot.vector, slot.held.values, operands_, cluster);
        write(place, slot);
        __syncwarp();
        if (left > ahead * stride) slot = read(place + ahead * place_stride);
        place += place_stride;
        left -= stride;
      };
#pragma unroll 1
      while (left > 0) {
        repeat<ahead>([&](int i) {
          if (i == 0 || left > 0) update_slot(slots[i]);
        });
      }
    });
    // No block may overwrite its gradient until all have read it.
    if constexpr (Clustered) arrive_at_cluster();
    if (operands_.fp16) peaks.send(block_.updated(), fmaxf(peak, scale.scale.decayed()));
    sync_first(updating_warps * lanes);
    if constexpr (Clustered) {
      wait_for_cluster();
      block_.updated().wait_for_cluster(count);
    }
    fence_async_proxy();
    return operands_.fp16 ? peaks.largest() : 0;
  }

  /// Calls `visit(slot, place)` for each of the warp's slots. A place counts tiles from the first.
  template <class Visit>
  MATCHSTICK_DEVICE void each_slot(const Visit& visit) const {
#pragma unroll 1
    for (int slot = first_slot_, place = 0; slot < step_.resident.slots;
         slot += updating_warps * step_.cluster, place += place_stride) {
      visit(slot, place);
    }
  }

  /// Adds up the blocks' gradients in a fixed order.
  template <bool Clustered>
  MATCHSTICK_DEVICE float4 gradient_of(const ParameterVector& vector) const {
    const std::uint32_t address = block_.base + vector.gradient;
    if constexpr (!Clustered)
      return gradient_from([&](int gap) { return *shared_pointer<float2>(address + gap); });
    const auto four_from = [&](int first) {
      float4 parts[4];
      repeat<4>([&](int i) {
        const bool wanted = i < 2 || step_.cluster > 2;
        parts[i] = gradient_from(
            [&](int gap) { return load_from_block(wanted, first + i, address + gap); });
      });
      return (parts[0] + parts[1]) + (parts[2] + parts[3]);
    };
    const float4 sum = four_from(0);
    return __builtin_expect(step_.cluster == max_cluster, 0) ? sum + four_from(4) : sum;
  }

  // These two have a branch for each kind of memory, since shared memory is much slower through a
  // generic pointer.

  MATCHSTICK_DEVICE Slot read(int place) const {
    Tile parts[slot_parts];
    if (__builtin_expect(step_.resident.shared_state, 1)) {
      repeat<slot_parts>([&](int i) { parts[i] = shared_state(place + i).load(); });
    } else {
      repeat<slot_parts>([&](int i) { parts[i] = load_from_l2(global_state(place + i)); });
    }
    return bit_cast<Slot>(parts);
  }

  /// The vectors don't change, so an update skips their part.
  template <int FirstPart = 1>
  MATCHSTICK_DEVICE void write(int place, const Slot& slot) const {
    const auto each_part = [&](const auto& store) {
      const Tile parts[] = {bit_cast<Tile>(slot.vector), bit_cast<Tile>(slot.held.values),
                            bit_cast<Tile>(slot.held.first_moments),
                            bit_cast<Tile>(slot.held.second_moments)};
      repeat<slot_parts - FirstPart>([&](int i) { store(FirstPart + i, parts[FirstPart + i]); });
    };
    if (__builtin_expect(step_.resident.shared_state, 1)) {
      each_part([&](int i, const Tile& part) { shared_state(place + i).store(part); });
    } else {
      each_part([&](int i, const Tile& part) { store_global(global_state(place + i), part); });
    }
  }

  MATCHSTICK_DEVICE SharedTile shared_state(int tile) const {
    return SharedTile{static_cast<std::uint32_t>(first_state_)} + tile;
  }
  MATCHSTICK_DEVICE Tile* global_state(int tile) const {
    return bit_cast<Tile*>(first_state_) + tile * lanes;
  }

  MATCHSTICK_DEVICE std::uint64_t find_first_state() const {
    const Tile* global =
        shared_member().workspace + blockIdx.x * step_.resident.state_tiles * lanes;
    std::uint64_t state = step_.resident.shared_state ? block_.base + block_.memory().end()
                                                      : bit_cast<std::uint64_t>(global);
    state += (warp_index() * slot_parts * lanes + lane_index()) * sizeof(Tile);
    return pinned_in_register(state);
  }

  ResidentBlock block_;
  const StepArguments& step_;
  Operands operands_;
  int first_slot_ = warp_index() * step_.cluster + static_cast<int>(blockIdx.x);
  std::uint64_t first_state_ = find_first_state();  ///< It is an address in either memory.
};

}  // namespace matchstick::detail::fused
