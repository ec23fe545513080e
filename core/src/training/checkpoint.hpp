#pragma once

#include "core/src/training/identity.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// All that an exact resume needs. Ranks send each other their members in this form too.
struct Checkpoint {
  MemberStates members;
  double seconds = 0;      ///< of training
  bool published = false;  ///< whether the run ended here, and wrote its other files
};

std::string checkpoint_bytes(const Checkpoint& checkpoint, const Identity& identity);

/// Throws if the bytes are damaged, or are those of another run, and then puts what has changed in
/// the {} of `refusal`.
Checkpoint parse_checkpoint(std::string bytes, const Identity& identity,
                            std::span<const Member> members, std::string_view refusal);

}  // namespace matchstick::detail
