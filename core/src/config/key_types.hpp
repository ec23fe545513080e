#pragma once

// The types of value that the rows of the key table use. Each says how its value is checked, stored
// and written back.

#include <cmath>

#include "core/src/config/keys.hpp"

namespace matchstick::detail::key_types {

// Single values, which the `Spec` of their block holds. The first argument is the default.
KeyType flag(bool fallback);
KeyType number(double fallback, double minimum = 0, double maximum = INFINITY);
/// A number from 0 up to, but not including, 1.
KeyType fraction(double fallback);
KeyType count(Index fallback, double minimum, double maximum = INFINITY);
/// The first choice is the default.
KeyType choice(const std::vector<std::string>& choices);
KeyType device_name();
/// A whole number that the run decides unless it is given.
KeyType optional_count(double minimum, double maximum = 0x1p31 - 1);
/// A positive number that is absent unless it is given.
KeyType optional_limit();
/// "loss" or the name of a score. It is absent unless it is given.
KeyType metric_name();

// Top-level keys, and those of `model` and `sweep`.
KeyType ignored_text();
/// An object that only groups other keys.
KeyType block();
KeyType layer_list();
KeyType loss_spec();
KeyType optimizer_spec();
KeyType schedule_spec();
KeyType training_spec();
KeyType sweep_axes();
KeyType sweep_count(Index Sweep::* field, double minimum, double maximum = INFINITY);
KeyType file_path(std::filesystem::path Settings::* field);
/// A flag that is written only when it differs from its default.
KeyType quiet_flag(bool Settings::* field, bool fallback);
KeyType threshold();
/// A path that a run's `config.json` leaves out.
KeyType output_path();

// The keys of `data`, in data_key_types.cpp.
KeyType source(std::optional<Source> DataSettings::* field);
KeyType share_or_source(double fallback);
KeyType choice(std::string DataSettings::* field, const std::vector<std::string>& choices);
KeyType seed(Index DataSettings::* field);
KeyType column(std::optional<ColumnReference> DataSettings::* field);
KeyType columns(std::vector<ColumnReference> DataSettings::* field);
KeyType label(std::optional<std::string> DataSettings::* field);
KeyType task();
KeyType rules();
KeyType label_map();
KeyType class_weights();

// The dialect keys, also in data_key_types.cpp.
KeyType header();
KeyType delimiter();
KeyType decimal();
KeyType date_order();
KeyType encoding();
KeyType skipped_rows();
KeyType missing_marks();

}  // namespace matchstick::detail::key_types
