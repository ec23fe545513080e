#include "core/src/preprocess/input_warnings.hpp"

#include "core/src/table/cells.hpp"

namespace matchstick::detail {

void InputWarnings::add(const Table& table, std::span<const Index> rows) {
  source_ = table.source;
  std::vector<Index> measured;
  for (Index i = 0; i < table.columns(); ++i) {
    if (inputs_[i].fill) measured.push_back(i);
    if (inputs_[i].kind != Kind::text) continue;
    const Levels levels = levels_of(table, i, rows, inputs_[i].rules);
    std::vector<bool> unseen;
    unseen.reserve(levels.names.size());
    for (const std::string& name : levels.names) unseen.push_back(inputs_[i].index.find(name) < 0);
    for (const std::int32_t code : levels.codes) {
      if (code == Levels::gap) {
        ++counts_[i].gaps;
      } else if (unseen[code] && counts_[i].unseen++ == 0) {
        counts_[i].example = in_quotes(levels.names[code]);
      }
    }
  }
  for (const Index row : rows) {
    for (const Index i : measured) {
      const Input& input = inputs_[i];
      const double value = table(row, i);
      const double range = input.high - input.low;
      counts_[i].gaps += std::isnan(value) ? 1 : 0;
      if (range > 0 && (value < input.low - range || value > input.high + range) &&
          counts_[i].far++ == 0) {
        counts_[i].example = input.kind == Kind::date ? date_text(value) : number_text(value);
      }
    }
  }
}

std::vector<std::string> InputWarnings::notes() const {
  std::vector<std::string> notes;
  const auto report = [&](Index Counts::* kind, std::string_view noun, std::string_view remark) {
    const bool warns = kind != &Counts::gaps;
    Index total = 0;
    std::vector<std::string> columns;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      const Index count = counts_[i].*kind;
      if (count == 0) continue;
      total += count;
      columns.push_back(fmt::format("{} ({}{})", inputs_[i].name, count,
                                    warns ? ", such as " + counts_[i].example : ""));
    }
    if (total == 0) return;
    notes.push_back(fmt::format("{}{}: {} {}: {}", warns ? "warning: " : "", source_,
                                counted(total, noun), remark, brief_list(columns)));
  };
  report(&Counts::gaps, "missing value", "imputed");
  report(&Counts::unseen, "cell", "with a category unseen in training");
  report(&Counts::far, "value", "far outside the training range");
  return notes;
}

std::vector<Index> labelled_rows(const Table& targets, std::vector<std::string>& notes) {
  std::vector<Index> rows = all_rows(targets.rows);
  const auto dropped = std::erase_if(rows, [&](Index row) {
    for (Index i = 0; i < targets.columns(); ++i) {
      if (std::isnan(targets(row, i))) return true;
    }
    return false;
  });
  if (rows.empty()) reject("{}: no row has a target; see data.missing", targets.source);
  if (dropped > 0) {
    notes.push_back(
        fmt::format("{}: dropped {} without a target; data.missing has the marks of a gap",
                    targets.source, counted(dropped, "row")));
  }
  return rows;
}

Dataset encode_held_out(const Preprocessor& preprocessor, const Samples& samples, Threads threads,
                        std::vector<std::string>& notes) {
  const std::vector<Index> rows = labelled_rows(samples.targets, notes);
  Dataset dataset = preprocessor.encode(samples, rows, threads, Storage::compact_if_large);
  InputWarnings warnings(preprocessor);
  warnings.add(samples.inputs, rows);
  std::ranges::copy(warnings.notes(), std::back_inserter(notes));
  if (preprocessor.weight && samples.weights.columns() == 0) {
    notes.push_back(fmt::format("warning: {}: has no column {}, so its rows weigh the same",
                                samples.inputs.source, in_quotes(preprocessor.weight->name)));
  }
  return dataset;
}

}  // namespace matchstick::detail
