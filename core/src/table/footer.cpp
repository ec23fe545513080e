#include "core/src/table/footer.hpp"

namespace matchstick::detail {
namespace {

/// Whether text starts as a note does, or counts the rows as an SQL client does.
bool starts_as_a_note(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" :"));
  if (is_digit(text[0])) {
    return text.find(" row") == word.size() || text.find(" record") == word.size();
  }
  const bool has_colon = text.substr(word.size()).starts_with(':');
  return take_prefix(text, {"*", "©", "(", "--", "==", "\x1a"}) ||
         is_listed(text, " confidential eof ") || name_key(text) == "end of report" ||
         (has_colon && is_listed(word, " source sources note notes stand quelle fuente fonte ")) ||
         (word.size() < text.size() &&
          is_listed(word, " copyright generated exported printed downloaded "));
}

bool is_note(const Record& record, bool is_set_apart, const BodyProfile& body) {
  const Index i = record.first_nonempty();
  const std::string_view first = record[i];
  if (body.type_of(first) != CellType::word || body.is_row(record) || body.recurs(record, i))
    return false;
  const bool is_short = !body.has_row_size(record);
  const bool has_values = body.fit(record).values > 0;
  const auto is_alike = [](std::string_view cell) {
    return !cell.empty() && starts_as_a_note(cell);
  };
  if (starts_as_a_note(first) && !body.any_other_row(record, i, is_alike)) {
    // With a value beside it, "(not set)" or "*other" is a category.
    return !has_values || is_short ||
           (is_letter(first[0]) && 2 * record.nonempty() <= body.width());
  }
  if (has_values && 2 * record.nonempty() > body.width()) return false;
  if (body.is_value_column(i)) {  // Words can't start a row here, but a typing error can.
    const bool is_wordy = !is_digit(first[0]) && std::ranges::count_if(first, is_letter) >= 3;
    return is_set_apart ? is_wordy || first.find(' ') != first.npos
                        : is_wordy && first.find_first_of(" :") != first.npos;
  }
  if (!is_short && !is_set_apart) return false;
  const auto has_colon = [](std::string_view cell) {
    return cell.ends_with(':') || cell.find(": ") != cell.npos;
  };
  if (has_colon(first) && !body.any_other_row(record, i, has_colon)) return true;
  if (is_short && summary_label(record)) return true;
  const bool is_sentence =
      std::ranges::count(first, ' ') >= (is_set_apart ? 1 : 2) && body.is_prose(record, i);
  return !has_values && (is_sentence || (is_short && is_set_apart));
}

}  // namespace

Index footer_length(const std::deque<Record>& last_records, const BodyProfile& body) {
  Index length = 0;
  for (Index i = std::ssize(last_records) - 1; i > 0; --i) {
    const Record& record = last_records[i];
    const Record& above = last_records[i - 1];
    const bool is_double_spaced = above.follows_blank && body.is_row(above);
    if (is_note(record, record.follows_blank && !is_double_spaced, body)) {
      length = std::ssize(last_records) - i;
      continue;
    }
    // Once a footer has begun, its later lines need only be unlike rows.
    const bool is_unlike_rows = !body.is_row(record) && body.fit(record).values == 0 &&
                                !body.recurs(record, record.first_nonempty());
    const std::optional<SummaryLabel> label = summary_label(record);
    const bool is_summary = label && label->meaning != SummaryLabel::Meaning::other &&
                            !body.recurs(record, label->position);
    if (!is_unlike_rows && !is_summary && !is_note(record, true, body)) break;
  }
  return length;
}

std::optional<SummaryLabel> summary_label(const Record& record) {
  using Meaning = SummaryLabel::Meaning;
  constexpr std::size_t longest = 40;
  for (Index i = 0; i < record.size(); ++i) {
    if (record[i].size() > longest || number_in(record[i])) continue;
    std::string key = name_key(record[i]);
    std::erase_if(key, [](char c) { return c == ':' || c == '*' || c == '.'; });
    if (key == "grand total" || is_listed(key,
                                          " total totals sum summe gesamt insgesamt totale totaal "
                                          "somme summa suma итого 合计 合計 ")) {
      return SummaryLabel{i, Meaning::total};
    }
    if (is_listed(key, " average averages avg mean mittelwert durchschnitt moyenne promedio ")) {
      return SummaryLabel{i, Meaning::mean};
    }
    const std::string_view first_word = std::string_view(key).substr(0, key.find(' '));
    if (is_listed(first_word,
                  " total totals subtotal sum average mean overall all median min max minimum "
                  "maximum count std stdev sd ") ||
        key.ends_with(" total") || key.ends_with(" average")) {
      return SummaryLabel{i, Meaning::other};
    }
  }
  return std::nullopt;
}

}  // namespace matchstick::detail
