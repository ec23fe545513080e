#include <bit>
#include <matchstick/kernels/buffer.hpp>

#include "kernels/internal/batches.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/store.hpp"
#include "kernels/src/ops/random_calls.hpp"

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

detail::PermutationKey detail::permutation_key(const RandomKey& key, Index round) {
  PermutationKey words{};
  for (Index i = 0; i < std::ssize(words); ++i) {
    words[i] = philox(key, round * std::ssize(words) + i).words[0];
  }
  return words;
}

void detail::permute_rows(Stream& stream, View out, ConstView keys, ConstView values) {
  static_assert(std::tuple_size_v<PermutationKey> == PermutationCall::rounds);
  const auto count = static_cast<std::uint32_t>(out.columns);
  // Halves of fewer than four bits would favour some orders.
  const int bits = std::max(8, static_cast<int>(std::bit_width(std::max(count, 1U) - 1)));
  launch(stream, PermutationCall{static_cast<std::int32_t*>(out.data),
                                 static_cast<const std::int32_t*>(values.data),
                                 static_cast<const std::uint32_t*>(keys.data), out.rows, count,
                                 bits / 2, bits - bits / 2});
}

void detail::random_permutation(Stream& stream, View out, const RandomKey& key, Index round) {
  const Checks checks("random_permutation(out)");
  checks.output(out, stream);
  checks.scalar(0, out, Scalar::int32);
  const PermutationKey words = permutation_key(key, round);
  Buffer keys(stream.device(), Scalar::int32, 1, std::ssize(words));
  store(stream, keys.view().data, std::as_bytes(std::span(words)));
  permute_rows(stream, out.reshaped(1, out.size()), keys.view());
  stream.synchronize();
}

}  // namespace matchstick
