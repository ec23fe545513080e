#include <bit>

#include "kernels/src/operations/batches.hpp"
#include "kernels/src/operations/random_calls.hpp"
#include "kernels/src/runtime/checks.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick {

void ops::random_uniform(Stream& stream, View out, const RandomKey& key, double low, double high) {
  detail::Checks("random_uniform(out)").alike(stream, out, {});
  launch(stream, detail::UniformCall{out, key, low, high});
}

void ops::dropout(Stream& stream, View out, ConstView a, double rate, const RandomKey& key) {
  detail::Checks("dropout(out, a)").alike(stream, out, {a});
  if (!(rate >= 0 && rate < 1)) detail::reject("dropout: rate is {}, but must be in [0, 1)", rate);
  launch(stream, detail::DropoutCall{out, a, key, rate});
}

void detail::random_permutation(Stream& stream, View out, const RandomKey& key, Index round) {
  const Checks checks("random_permutation(out)");
  checks.output(out, stream);
  checks.scalar(0, out, Scalar::int32);
  const auto count = static_cast<std::uint32_t>(out.reshaped(1, out.size()).columns);
  // Halves of fewer than four bits would favour some orders.
  const int bits = std::max(8, static_cast<int>(std::bit_width(std::max(count, 1U) - 1)));
  PermutationJob job{static_cast<std::int32_t*>(out.data), count, bits / 2, bits - bits / 2, {}};
  for (int i = 0; i < PermutationJob::rounds; ++i) {
    job.round_keys[i] = philox(key, round * PermutationJob::rounds + i).words[0];
  }
  launch(stream, job);
}

}  // namespace matchstick
