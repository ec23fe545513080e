#pragma once

#include "core/internal/prediction.hpp"
#include "core/src/api/reading_settings.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"

namespace matchstick::detail {

/// Reads a model's inputs from a data file, with a row for each of its rows that isn't blank.
class ModelInputs {
 public:
  /// The tables have the inputs, and then the columns to `keep`. The preprocessor and `note` must
  /// outlive this object.
  ModelInputs(const ModelAndData& input, const Preprocessor& preprocessor, const NoteCallback& note,
              const std::vector<std::string>& keep = {})
      : note_(note),
        reader_(open_for(*reading_settings(input.data, {}, input.changes).train, preprocessor)),
        warnings_(preprocessor),
        inputs_(std::ssize(preprocessor.inputs)) {
    if (const auto dialect = reader_.dialect()) {
      note(fmt::format("{}: {}", reader_.source(), describe(*dialect)));
    }
    reader_.keep_empty_rows();
    requests_ = input_requests(reader_, preprocessor);
    const std::vector<ColumnReference> kept(keep.begin(), keep.end());
    for (const Index position : positions_of(reader_, kept, "--keep")) {
      requests_.push_back({position, Reading::verbatim});
    }
  }

  Table read(Index max_rows = INT64_MAX) { return reader_.read(requests_, max_rows); }
  /// Counts the cells to warn of, in a table that the model has taken.
  void inspect(const Table& table) {
    warnings_.add(table.slice_columns(0, inputs_), all_rows(table.rows));
  }

  /// Tells the user what was skipped, converted or doubtful.
  void tell_notes() const {
    for (const std::string& line : reader_.notes()) note_(line);
    for (const std::string& warning : warnings_.notes()) note_(warning);
    if (reader_.empty_rows() == 0) return;
    note_(fmt::format("warning: {}: {} of only separators, predicted with every value missing",
                      reader_.source(), counted(reader_.empty_rows(), "row")));
  }

 private:
  const NoteCallback& note_;
  TableReader reader_;
  InputWarnings warnings_;
  Index inputs_;
  std::vector<Request> requests_;
};

}  // namespace matchstick::detail
