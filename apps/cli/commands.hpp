#pragma once

// The subcommands. Each one returns the exit status, or throws.

#include <matchstick/matchstick.hpp>
#include <optional>
#include <string>
#include <vector>

namespace matchstick::cli {

/// The parsed command line. Each command reads the fields that it has flags for.
struct Arguments {
  std::string config;
  std::string model;
  std::string data;
  std::string targets;
  std::string output;
  std::string device;
  std::string test;
  std::string group;
  std::string epochs;
  std::string ensemble;
  std::vector<std::string> target;
  std::vector<std::string> ignore;
  std::vector<std::string> keep;
  std::vector<std::string> changes;
  std::optional<double> interval;
  bool rows = false;
  bool overwrite = false;
  bool resume = false;
  bool json = false;

  /// Returns --set, and the flags that are short for keys, as changes to a config.
  std::vector<std::string> config_changes() const;
  /// Loads CONFIG with those changes. With --target, a file that is not JSON is the table.
  Config load_config() const;
};

/// The exit status after an interruption by a signal.
inline constexpr int interrupted = 130;

int train(const Arguments& arguments);
int sweep(const Arguments& arguments);
int predict(const Arguments& arguments);
int evaluate(const Arguments& arguments);
int explain(const Arguments& arguments);
int inspect(const Arguments& arguments);
int gradcheck(const Arguments& arguments);
int export_model(const Arguments& arguments);

}  // namespace matchstick::cli
