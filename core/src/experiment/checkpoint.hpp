#pragma once

#include "core/src/experiment/fingerprint.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// All that an exact resume needs. Ranks also send each other their members in this form.
struct Checkpoint {
  MemberStates members;
  double seconds = 0;      ///< The time spent on training.
  bool published = false;  ///< Whether it was saved along with all the files of a finished run.
};

std::string checkpoint_bytes(const Checkpoint& checkpoint, const Fingerprint& fingerprint,
                             bool published = false);

/// Throws if the bytes are damaged or belong to another experiment. In the second case the message
/// is `refusal`, with the differences in place of its {}.
Checkpoint parse_checkpoint(std::string bytes, const Fingerprint& fingerprint,
                            std::span<const Member> members, std::string_view refusal);

}  // namespace matchstick::detail
