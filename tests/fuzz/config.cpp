#include "core/src/config/settings.hpp"
#include "layers/internal/architecture.hpp"
#include "tests/fuzz/target.hpp"

using namespace matchstick::detail;

/// The text is a config, and then any changes such as `training.epochs=5`, each after a NUL.
static void read_config(std::string_view text) {
  std::vector<std::string> changes;
  for (std::size_t end = 0; (end = text.rfind('\0')) != text.npos; text = text.substr(0, end)) {
    changes.emplace_back(text.substr(end + 1));
  }
  const Settings settings = read_settings(changed_config(text, "/", changes));
  try {  // a run records its settings, and must be able to start from the record
    read_settings(settings_json(settings), "/");
  } catch (const matchstick::InputError& error) {
    throw std::logic_error(error.what());
  }
  make_architecture(settings.layers, settings.loss.value_or(matchstick::Spec{"mse"}), 4, 3);
}

FUZZ_TARGET(read_config)
