#include "apps/cli/commands.hpp"
#include "core/src/files.hpp"

namespace matchstick::cli {

Config Arguments::load_config() const {
  std::vector<std::string> all = changes;
  if (!device.empty()) {
    all.push_back("training.device=" + (device == "auto" ? device : chosen_device().name()));
  }
  return Config::load(config, all);
}

detail::Source Arguments::source() const {
  detail::Source source{data, targets, std::nullopt};
  for (const std::string& change : changes) {
    if (change == "data.header=true" || change == "data.header=false") {
      source.header = change.ends_with("true");
    } else if (change != "data.header=auto") {
      detail::reject("--set {}: this command takes only data.header=true, false or auto", change);
    }
  }
  return source;
}

Device Arguments::chosen_device() const {
  return detail::naming("--device",
                        [&] { return Device::parse(device.empty() ? "auto" : device); });
}

}  // namespace matchstick::cli
