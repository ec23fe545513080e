#include "apps/cli/output.hpp"

#include <cstdio>

#include "core/src/files.hpp"

namespace matchstick::cli {
namespace {

std::string entry(std::string_view name, std::optional<double> score, bool is_share) {
  if (!score) return "";
  return is_share ? fmt::format(", {} {:.4f}", name, *score)
                  : fmt::format(", {} {:.5g}", name, *score);
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    detail::fail("can't write to standard output: {}", detail::last_error());
  }
}

void tell(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string describe(std::string_view title, const Scores& scores) {
  std::string text = fmt::format("{}: {} rows", title, scores.rows) +
                     entry("loss", scores.loss, false) + entry("accuracy", scores.accuracy, true) +
                     entry("f1", scores.f1, true) + entry("auc", scores.auc, true) +
                     entry("rmse", scores.rmse, false) + entry("mae", scores.mae, false) +
                     entry("r2", scores.r2, true) + "\n";
  for (const TargetScores& target : scores.per_target) {
    text += "  " + target.name + entry("rmse", target.rmse, false) +
            entry("mae", target.mae, false) + entry("r2", target.r2, true) + "\n";
  }
  return text;
}

}  // namespace matchstick::cli
