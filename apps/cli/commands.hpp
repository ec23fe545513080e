#pragma once

// The subcommands. Each returns the exit status, or throws.

#include <matchstick/matchstick.hpp>

#include "core/src/config/settings.hpp"

namespace matchstick::cli {

/// What the command line says. Each command reads the fields that it has flags for.
struct Arguments {
  std::string config;
  std::string model;
  std::string data;
  std::string targets;
  std::string output;
  std::string device;
  std::vector<std::string> changes;
  bool overwrite = false;
  bool json = false;

  /// The config file, with --set and --device applied.
  Config load_config() const;
  /// The data files, read as --set says.
  detail::Source source() const;
  /// The device of --device, or else the automatic one.
  Device chosen_device() const;
};

int train(const Arguments& arguments);
int predict(const Arguments& arguments);
int evaluate(const Arguments& arguments);
int gradcheck(const Arguments& arguments);

}  // namespace matchstick::cli
