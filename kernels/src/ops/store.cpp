#include "kernels/src/ops/store_call.hpp"

namespace matchstick::detail {

void store(Stream& stream, void* to, std::span<const std::byte> bytes) {
  for (std::size_t first = 0; first < bytes.size(); first += max_stored_bytes) {
    const std::size_t size = std::min(max_stored_bytes, bytes.size() - first);
    StoreCall call{reinterpret_cast<StoreCall::Word*>(static_cast<std::byte*>(to) + first),
                   static_cast<Index>(size / sizeof(StoreCall::Word)),
                   {}};
    std::memcpy(call.words, bytes.data() + first, size);
    launch(stream, call);
  }
}

}  // namespace matchstick::detail
