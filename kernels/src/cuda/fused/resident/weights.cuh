#pragma once

// How the float32 parameters become the 16-bit weights in a resident block's shared memory.

#include "kernels/src/cuda/fused/resident/block.cuh"

namespace matchstick::detail::fused {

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
  int rank = static_cast<int>(blockIdx.x);
  if (cluster > 1) materialize(rank);  // Otherwise each block's address would take a register.
  const auto each_copy = [&](const auto& visit) {
    cluster == 1 ? visit(0) : each_rank(cluster, visit);
  };
  write_operands(vector, values, operands, each_copy,
                 [&]<class Words>(int copy, int offset, const Words& words) {
                   if (copy == 0) {
                     store_words(shared_pointer<char>(block.base + offset), words);
                   } else {
                     block.updated().send(rank ^ copy, block.base + offset, words);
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

}  // namespace matchstick::detail::fused
