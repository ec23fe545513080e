#pragma once

// The report's pictures. Each function gives none, one or several `html::card`s.

#include "core/src/report/markup.hpp"
#include "core/src/report/report.hpp"

namespace matchstick::detail {

/// The loss by epoch, and the validation score or else the learning rate.
std::string curve_cards(const ReportInput& run);

/// What suits the task: the confusion matrix, ROC, each label's hits, or predicted against actual.
std::string prediction_cards(const ReportInput& run);

std::string importance_card(const ReportInput& run);

}  // namespace matchstick::detail
