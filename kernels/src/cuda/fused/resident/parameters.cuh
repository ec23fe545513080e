#pragma once

// How a resident block gets its weights, and how a persistent cluster updates them.

#include "kernels/src/cuda/fused/parameters.cuh"
#include "kernels/src/cuda/fused/resident/block.cuh"

namespace matchstick::detail::fused {

MATCHSTICK_DEVICE FourParameters parameters_of(const ParameterVector& vector) {
  return {vector.offset, vector.filled, vector.biases};
}

/// Reads a vector's gradient, for which `load(gap)` gives the pair of floats so many bytes into it.
template <class Load>
MATCHSTICK_DEVICE float4 gradient_from(const Load& load) {
  const float2 pairs[2] = {load(0), load(gradient_gap)};
  return bit_cast<float4>(pairs);
}

/// Rounds a vector's values, and calls `write(i, offset in shared memory, words)` for each piece
/// and each `i` that `each_copy` visits. A bias becomes three 16-bit terms after its row of
/// weights. A product with ones then adds it exactly, for an eighth of the cost of loading it into
/// the sums.
template <class EachCopy, class Write>
MATCHSTICK_DEVICE void write_operands(const ParameterVector& vector, const float (&values)[4],
                                      Operands operands, const EachCopy& each_copy,
                                      const Write& write) {
  const auto round = [&](float low, float high) { return round_pair(operands.fp16, low, high); };
  if (vector.filled == 0) return;
  if (__builtin_expect(!vector.biases, 1)) {
    const std::uint32_t pairs[2] = {round(values[0], values[1]), round(values[2], values[3])};
    return each_copy([&](int copy) {
      repeat<2>([&](int j) { write(copy, vector.operand + j * band_bytes, pairs[j]); });
    });
  }
  const auto rest = [&](float x) { return x - operands.widen(round(x, 0)).x; };
  std::uint32_t terms[4][2];
  repeat<4>([&](int i) {
    terms[i][0] = round(values[i], rest(values[i]));
    terms[i][1] = round(rest(rest(values[i])), 0);
  });
  each_copy([&](int copy) {
    repeat<4>([&](int i) {
      write(copy, vector.operand + position_of(i) * (band_bytes / warpgroup_rows), terms[i]);
    });
  });
}

template <class Words>
MATCHSTICK_DEVICE void store_words(char* to, const Words& words) {
  using Whole = std::conditional_t<sizeof(Words) == 4, std::uint32_t, uint2>;
  *reinterpret_cast<Whole*>(to) = bit_cast<Whole>(words);
}

/// Writes a vector's operands to this block, and sends them to the cluster's other blocks. The
/// cluster's size is a power of two, so `blockIdx.x ^ copy` visits each block once.
MATCHSTICK_DEVICE void store_operands(const ResidentBlock& block, const ParameterVector& vector,
                                      const float (&values)[4], Operands operands,
                                      int cluster = 1) {
  const auto each_copy = [&](const auto& visit) {
    cluster == 1 ? visit(0) : each_rank(cluster, visit);
  };
  write_operands(vector, values, operands, each_copy,
                 [&]<class Words>(int copy, int offset, const Words& words) {
                   if (copy == 0) {
                     store_words(shared_pointer<char>(block.base + offset), words);
                   } else {
                     block.updated().send(static_cast<int>(blockIdx.x) ^ copy, block.base + offset,
                                          words);
                   }
                 });
}

/// All `Threads` of a block call this. It clears the weights, and then calls `store(vector,
/// values)` for all of the float32 parameters. `wait_for_parameters` returns those, and
/// synchronizes the block.
template <int Threads, class Wait, class Store>
MATCHSTICK_DEVICE void load_weights(const ResidentBlock& block, int bytes,
                                    const Wait& wait_for_parameters, const Store& store) {
  constexpr int most = divide_up(max_vectors, Threads);
  const int count = block.step.resident.slots * lanes;
  const auto index_of = [](int i) { return static_cast<int>(i * Threads + threadIdx.x); };
  uint4 words[most];
  repeat<most>([&](int i) {
    words[i] = __ldg(reinterpret_cast<const uint4*>(block.step.resident.vectors) +
                     min(index_of(i), count - 1));
  });
  for (unsigned i = threadIdx.x; i < bytes / sizeof(Tile); i += Threads)
    shared_pointer<Tile>(block.base)[i] = {};
  const float* parameters = wait_for_parameters();
  const auto vector = [&](int i) { return bit_cast<ParameterVector>(words[i]); };
  float values[most][4];
  repeat<most>([&](int i) {
    as_float4(values[i]) = __ldcg(reinterpret_cast<const float4*>(parameters + vector(i).offset));
  });
  repeat<most>([&](int i) {
    if (index_of(i) < count) store(vector(i), values[i]);
  });
  sync_block();
  fence_async_proxy();
}

/// Writes a vector's operands to the member's packed weights, which are an image of a block's.
MATCHSTICK_DEVICE void pack_operands(const ParameterVector& vector, const float (&values)[4],
                                     Operands operands) {
  char* image = reinterpret_cast<char*>(shared_member().packed);
  write_operands(
      vector, values, operands, [](const auto& visit) { visit(0); },
      [&](int /*copy*/, int offset, const auto& words) { store_words(image + offset, words); });
}

/// Copies that image to the block, which is much quicker than `load_weights`. The updating warps
/// call it.
MATCHSTICK_DEVICE void copy_packed_weights(const ResidentBlock& block) {
  const int bytes = ResidentMemory::weights(block.step.resident.layers);
  if (threadIdx.x == 0) {
    block.updated().expect(bytes);
    block.updated().copy(block.base, shared_member().packed, bytes / tile_bytes);
  }
  __syncwarp();
  block.updated().wait();
}

/// The optimizer of a persistent cluster. The slots are dealt out to its blocks, and those of a
/// block to its warps. A slot's state is [vectors, values, first moments, second moments][lane], so
/// each thread reads only what it wrote.
class ClusterOptimizer {
 public:
  MATCHSTICK_DEVICE ClusterOptimizer(const ResidentBlock& block, Operands operands)
      : block_(block), step_(block.step), operands_(operands) {}

  MATCHSTICK_DEVICE void load() const {
    each_slot([&](int slot, Tile* state) {
      const ParameterVector vector = step_.resident.vectors[slot * lanes + lane_index()];
      state[0] = bit_cast<Tile>(vector);
      write(state, parameters_of(vector).load(shared_member()));
    });
  }

  MATCHSTICK_DEVICE void store() const {
    each_slot([&](int /*slot*/, Tile* state) {
      const Slot slot = slot_at(state);
      parameters_of(slot.vector).store(shared_member(), slot.held);
    });
  }

  /// Ends the kernel's `count`-th step. All updating threads of the cluster call it, once they have
  /// done their part for the gradient. It takes the largest peak that the thread has seen, and
  /// returns that of the next step.
  MATCHSTICK_DEVICE float update(int count, const StepScale& scale, float peak) const {
    return step_.cluster > 1 ? update_as<true>(count, scale, peak)
                             : update_as<false>(count, scale, peak);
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
  static constexpr int state_stride = updating_warps * 4 * lanes;

  struct Slot {
    ParameterVector vector;
    ParameterState held;
  };

  template <bool Clustered>
  MATCHSTICK_DEVICE float update_as(int count, const StepScale& scale, float peak) const {
    const int cluster = Clustered ? step_.cluster : 1;
    const int peak_count = operands_.fp16 ? cluster * updating_warps : 0;
    if constexpr (Clustered) release_to_cluster();
    if (Clustered && first_slot_ < cluster && lane_index() == 0)
      block_.updated().expect(step_.resident.received_bytes[blockIdx.x] +
                              peak_count * sizeof(float));
    __syncwarp();
    const StepState now = block_.states()[count];
    const MemberOptimizer optimizer = block_.optimizer();
    // Each slot's state is loaded while the slot before is updated, and the first's before the
    // barrier.
    Tile* state = first_state_;
    int left = step_.resident.slots - first_slot_;
    Slot even{};
    Slot odd{};
    if (left > 0) even = slot_at(state);
    Clustered ? wait_for_cluster() : sync_first(updating_warps * lanes);
    __builtin_assume(Clustered == (cluster > 1));
    const auto update_slot = [&](Slot& slot, Slot& next) {
      const float4 gradient = gradient_at<Clustered>(block_.base + slot.vector.gradient);
      left -= updating_warps * cluster;
      if (left > 0) next = slot_at(state + state_stride);
      peak = fmaxf(peak,
                   parameters_of(slot.vector).update(slot.held, gradient, optimizer, now, scale));
      store_operands(block_, slot.vector, slot.held.values, operands_, cluster);
      write(state, slot.held);
      state += state_stride;
      __syncwarp();
    };
#pragma unroll 1
    while (left > 0) {
      update_slot(even, odd);
      if (left > 0) update_slot(odd, even);
    }
    // No block may overwrite its gradient until all have read it.
    if constexpr (Clustered) arrive_at_cluster();
    float* peaks = shared_peaks();
    if (operands_.fp16) {
      peak = max_of_warp(peak);
      float* own = peaks + blockIdx.x * updating_warps + warp_index();
      if (!Clustered && lane_index() == 0) *own = peak;
      if (Clustered && lane_index() < cluster)
        block_.updated().send(lane_index(), shared_address(own), __float_as_uint(peak));
      __syncwarp();
    }
    sync_first(updating_warps * lanes);
    if constexpr (Clustered) {
      wait_for_cluster();
      block_.updated().wait_for_cluster(count);
    }
    fence_async_proxy();
    if (!operands_.fp16) return 0;
    peak = scale.scale.decayed();
    repeat<max_cluster * updating_warps / lanes>([&](int i) {
      if (const int at = i * lanes + lane_index(); at < peak_count) peak = fmaxf(peak, peaks[at]);
    });
    return fminf(max_of_warp(peak), max_peak);
  }

  MATCHSTICK_DEVICE static float* shared_peaks() {
    __shared__ float peaks[max_cluster * updating_warps];
    return peaks;
  }

  template <class Visit>
  MATCHSTICK_DEVICE void each_slot(const Visit& visit) const {
    Tile* state = first_state_;
#pragma unroll 1
    for (int slot = first_slot_; slot < step_.resident.slots;
         slot += updating_warps * step_.cluster, state += state_stride) {
      visit(slot, state);
    }
  }

  MATCHSTICK_DEVICE Tile* find_first_state() const {
    Tile* state = step_.resident.shared_state
                      ? shared_pointer<Tile>(block_.base + block_.memory().end())
                      : shared_member().workspace + blockIdx.x * step_.resident.state_tiles * lanes;
    materialize(state);  // This spares the compiler inferring the address space.
    return state + (warp_index() * 4 * lanes + lane_index());
  }

  /// Adds up the blocks' gradients in a fixed order.
  template <bool Clustered>
  MATCHSTICK_DEVICE float4 gradient_at(std::uint32_t address) const {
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

  MATCHSTICK_DEVICE static Slot slot_at(const Tile* state) {
    const Tile parts[4] = {state[0], state[lanes], state[2 * lanes], state[3 * lanes]};
    return bit_cast<Slot>(parts);
  }

  MATCHSTICK_DEVICE static void write(Tile* state, const ParameterState& held) {
    state[lanes] = bit_cast<Tile>(held.values);
    state[2 * lanes] = bit_cast<Tile>(held.first_moments);
    state[3 * lanes] = bit_cast<Tile>(held.second_moments);
  }

  ResidentBlock block_;
  const StepArguments& step_;
  Operands operands_;
  int first_slot_ = warp_index() * step_.cluster + static_cast<int>(blockIdx.x);
  Tile* first_state_ = find_first_state();
};

}  // namespace matchstick::detail::fused
