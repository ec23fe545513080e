#pragma once

// How training chooses an engine without knowing any of them.

#include <variant>

#include "core/src/engine/engine.hpp"

namespace matchstick::detail {

/// The work that an engine is asked about.
struct EngineRequest {
  const Architecture& architecture;
  Device device;
  Precision precision = Precision::full;
  Index batch_size = 1;
  /// The number of networks of this shape in the whole experiment. An engine lays its work out by
  /// this, and not by how many it is given, so that a result doesn't depend on their grouping.
  Index members = 1;
  bool clips_norm = false;  ///< Whether each update needs the whole gradient first.
};

struct EngineEstimate {
  bool is_fastest = true;       ///< Whether it beats the engines that come after it in the list.
  Index members_at_once = 1;    ///< The most members that one engine should be given.
  double bytes_per_member = 0;  ///< Its working memory for a batch.
};

struct EngineFactory {
  std::string_view name;  ///< As `training.engine` has it.
  /// Says what the work would cost, or else why this engine can't do it.
  std::variant<EngineEstimate, std::string> (*estimate)(const EngineRequest& request);
  /// The request must be one that `estimate` accepts.
  std::unique_ptr<Engine> (*make)(const EngineRequest& request, const EngineSetup& setup);
};

/// Gives the engine of this name, or for "auto" the fastest. Throws if it can't do the work.
const EngineFactory& choose_engine(std::string_view name, const EngineRequest& request);

}  // namespace matchstick::detail
