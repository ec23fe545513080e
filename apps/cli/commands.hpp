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
  std::vector<std::string> target;
  std::vector<std::string> keep;
  std::vector<std::string> changes;
  bool overwrite = false;
  bool resume = false;
  bool json = false;

  /// The config file, or with --target a config for the table in its place. --set and --device are
  /// applied.
  Config load_config() const;
  /// A config that trains on `table`, with --target and --set applied.
  Config table_config(const std::string& table) const;
  /// The data files, as `train`, and --set, which may change their dialect and `other_keys`.
  detail::DataSettings data_settings(std::vector<std::string> other_keys = {}) const;
  /// The device of --device, or else the automatic one.
  Device chosen_device() const;
};

/// The exit status after SIGINT or SIGTERM.
inline constexpr int interrupted = 130;

int train(const Arguments& arguments);
int sweep(const Arguments& arguments);
int predict(const Arguments& arguments);
int evaluate(const Arguments& arguments);
int inspect(const Arguments& arguments);
int gradcheck(const Arguments& arguments);
int export_model(const Arguments& arguments);

}  // namespace matchstick::cli
