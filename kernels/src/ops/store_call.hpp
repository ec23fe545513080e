#pragma once

#include "kernels/internal/store.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

struct StoreCall {
  using Word = std::uint32_t;
  Word* to;
  Index count;
  Word words[max_stored_bytes / sizeof(Word)];

  MATCHSTICK_HD Word load(Index /*row*/, Index i) const { return words[i]; }
  MATCHSTICK_HD void store(Index /*row*/, Index i, Word word) const {
    std::memcpy(to + i, &word, sizeof word);  // The destination may have any type.
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<1>(stream, 1, count, *this);
  }
};

}  // namespace matchstick::detail
