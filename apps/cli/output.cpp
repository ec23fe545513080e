#include "apps/cli/output.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "core/internal/counted.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::cli {
namespace {

/// Formats one score as ", rmse 0.52 (1.3)", with the baseline in brackets.
std::string score_text(std::string_view name, std::optional<double> score,
                       std::optional<double> baseline) {
  const auto text = [&](double value) {
    return name == "rmse" || name == "mae" ? fmt::format("{:.5g}", value)
                                           : fmt::format("{:.4f}", value);
  };
  if (!score) return "";
  return fmt::format(", {} {}{}", name, text(*score), baseline ? " (" + text(*baseline) + ")" : "");
}

template <class Errors>
std::string regression_text(const Errors& scores, const Errors* baseline) {
  const auto of = [&](std::string_view name, auto member) {
    return score_text(name, scores.*member,
                      baseline ? std::optional<double>(baseline->*member) : std::nullopt);
  };
  return of("rmse", &Errors::rmse) + of("mae", &Errors::mae) + of("r2", &Errors::r2) + "\n";
}

/// Formats a classifier's scores. Those of its probabilities have a line of their own.
std::string class_text(const Scores& scores, const Scores& baseline) {
  const auto of = [&](std::string_view name, std::optional<double> Scores::* member) {
    return score_text(name, scores.*member, baseline.*member);
  };
  const std::string second = of("average precision", &Scores::average_precision) +
                             of("log loss", &Scores::log_loss) + of("brier", &Scores::brier);
  return of("accuracy", &Scores::accuracy) + of("f1", &Scores::f1) + of("auc", &Scores::auc) +
         (second.empty() ? "" : "\n  " + second.substr(2));
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    detail::fail("can't write to standard output: {}", std::generic_category().message(errno));
  }
}

void tell(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void tell_line(const std::string& line) { tell(line + "\n"); }

std::string aligned(const std::vector<std::vector<std::string>>& rows, std::size_t first_number,
                    std::size_t end_number) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i >= first_number && i < end_number ? fmt::format("{:>{}}  ", row[i], widths[i])
                                                  : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text;
}

std::string describe(std::string_view title, const Scores& scores) {
  const Scores baseline = scores.baseline ? *scores.baseline : Scores();
  std::string text =
      fmt::format("{}: {}, loss {:.5g}", title, detail::counted(scores.rows, "row"), scores.loss) +
      class_text(scores, baseline) + regression_text(scores, &baseline);
  for (std::size_t i = 0; i < scores.per_target.size(); ++i) {
    text +=
        "  " + scores.per_target[i].name +
        regression_text(scores.per_target[i], scores.baseline ? &baseline.per_target[i] : nullptr);
  }
  if (const auto& spread = scores.spread) {
    text += fmt::format("  spread between folds: loss {:.2g}", spread->loss) +
            score_text("accuracy", spread->accuracy, {}) + score_text("f1", spread->f1, {}) +
            score_text("auc", spread->auc, {}) + score_text("log loss", spread->log_loss, {}) +
            regression_text<Scores>(*spread, nullptr);
  }
  return text;
}

std::string describe(const detail::ImportanceTable& table) {
  constexpr double longest_bar = 30;
  const double highest = table.columns[0].second;
  const int decimals =
      highest > 0 ? std::clamp(3 - static_cast<int>(std::floor(std::log10(highest))), 0, 30) : 0;
  std::vector<std::vector<std::string>> rows{{"column", "importance", ""}};
  for (const auto& [name, importance] : table.columns) {
    const long bar = highest > 0 ? std::lround(longest_bar * importance / highest) : 0;
    rows.push_back({name, fmt::format("{:.{}f}", importance, decimals), std::string(bar, '#')});
  }
  return aligned(rows, 1, 2) +
         fmt::format(
             "(how far a column moves a prediction on average, in {}, over {}{})\n", table.unit,
             table.sampled_rows < table.rows ? fmt::format("{} of the ", table.sampled_rows) : "",
             detail::counted(table.rows, "row"));
}

std::string describe_footer(const Scores& scores) {
  constexpr std::size_t max_classes = 30;
  constexpr std::size_t longest_title = 12;
  const std::vector<std::string>& labels = scores.labels;
  std::string legend = scores.baseline ? "(in brackets: what a constant guess scores)\n" : "";
  if (labels.empty() || labels.size() > max_classes) return legend;
  const bool numbered =
      std::ranges::any_of(labels, [&](const auto& label) { return label.size() > longest_title; });
  std::vector<std::vector<std::string>> rows{{"actual \\ predicted"}};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string number = fmt::format("#{}", i + 1);
    rows[0].push_back(numbered ? number : labels[i]);
    rows.push_back({numbered ? number + " " + labels[i] : labels[i]});
    for (const Index count : scores.confusion[i]) rows.back().push_back(fmt::to_string(count));
  }
  return legend + aligned(rows, 1, SIZE_MAX);
}

}  // namespace matchstick::cli
