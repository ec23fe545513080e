#include "kernels/src/operations/store_call.hpp"

namespace matchstick::detail {

void store(Stream& stream, void* to, std::span<const std::byte> bytes) {
  if (bytes.size() > most_stored_bytes) throw Error("too many bytes to store in one launch");
  StoreJob job{static_cast<StoreJob::Word*>(to),
               static_cast<Index>(bytes.size() / sizeof(StoreJob::Word)),
               {}};
  std::memcpy(job.words, bytes.data(), bytes.size());
  launch(stream, job);
}

}  // namespace matchstick::detail
