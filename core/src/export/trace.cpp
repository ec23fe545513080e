#include "core/src/export/trace.hpp"

#include <cfloat>
#include <set>

#include "core/src/support/category_key.hpp"
#include "core/src/table/cells.hpp"

namespace matchstick::detail {
namespace {

/// A constant with one field of each item.
template <class Item, class Field>
Expression each(const std::vector<Item>& items, const Field& field) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(std::invoke(field, item));
  return Expression(std::move(values));
}

/// Where some of the network's inputs come from, and where they go.
struct Route {
  std::vector<Index> from;  ///< among the numeric columns
  std::vector<Index> to;

  void add(Index column, Index slot) {
    from.push_back(column);
    to.push_back(slot);
  }
};

/// Does what `Input::encode` does, for all the columns of a kind at once.
class Encoder {
 public:
  explicit Encoder(const Preprocessor& preprocessor)
      : marks_(preprocessor.gap_marks()),
        format_('.', false, marks_),
        order_(preprocessor.width()) {
    Index slot = 0;
    for (const Input& input : preprocessor.inputs) {
      if (input.kind == Kind::text) {
        categorical.push_back(input);
        category_slots_.push_back(slot);
      } else {
        route_number(input, slot);
      }
      slot += input.width();
    }
  }

  Expression encode(ValueType scalar) {
    if (!numeric.empty())
      add_numbers(Expression(Term{Operation::input, scalar, std::ssize(numeric)}));
    const Expression texts(Term{Operation::input, ValueType::text, std::ssize(categorical)});
    for (Index i = 0; i < texts->width; ++i) {
      add_category(categorical[i], pick(texts, {i}), category_slots_[i]);
    }
    return pick(join(parts_), order_);
  }

  std::vector<Input> numeric;
  std::vector<Input> categorical;

 private:
  void route_number(const Input& input, Index slot) {
    const Index column = std::ssize(numeric);
    numeric.push_back(input);
    (input.soft_clip ? clipped_ : plain_).add(column, slot++);
    for (const Bin& bin : input.bins) {
      bins_.push_back(bin);
      binned_.add(column, slot++);
    }
    if (input.flags_gaps) flagged_.add(column, slot);
  }

  void add(const Expression& part, const std::vector<Index>& slots) {
    if (slots.empty()) return;
    parts_.push_back(cast(part, ValueType::float32));
    for (const Index slot : slots) order_[slot] = joined_++;
  }

  void add_numbers(const Expression& raw) {
    Expression gap = is_nan(raw);
    for (const double mark : format_.gap_numbers()) gap = either(gap, equal(raw, mark));
    const Expression fill =
        each(numeric, [](const Input& input) { return input.fill.value_or(NAN); });
    const Expression value = where(gap, fill, cast(raw, ValueType::float64));
    const Expression z = (value - each(numeric, &Input::offset)) * each(numeric, &Input::scale);
    add(pick(z, plain_.from), plain_.to);
    add(soft_clipped(pick(z, clipped_.from)), clipped_.to);
    const BasicBin<Expression> bins{each(bins_, &Bin::low), each(bins_, &Bin::high),
                                    each(bins_, &Bin::mean)};
    add(bins.encode(pick(value, binned_.from)), binned_.to);
    add(pick(gap, flagged_.from), flagged_.to);
  }

  /// Neither format can normalise text, so the table holds the likely spellings.
  void add_category(const Input& input, const Expression& text, Index first_slot) {
    std::set<std::string> spellings(marks_.begin(), marks_.end());
    spellings.insert(input.categories.begin(), input.categories.end());
    for (const std::string& spelling : std::set(spellings)) {
      if (number_in(spelling)) spellings.insert(category_key(spelling) + ".0");
      spellings.insert(category_key(spelling));
    }
    spellings.insert({"", "True", "TRUE", "False", "FALSE"});
    std::vector<std::string> keys;
    std::vector<double> codes;
    for (const std::string& spelling : spellings) {
      const Index code = format_.is_gap(spelling) ? std::ssize(input.categories)
                                                  : input.category_of(category_key(spelling));
      if (code < 0 || code >= input.width()) continue;
      keys.push_back(spelling);
      codes.push_back(static_cast<double>(code));
    }
    std::vector<Index> slots = all_rows(input.width());
    const Expression all_codes(std::vector<double>(slots.begin(), slots.end()));
    for (Index& slot : slots) slot += first_slot;
    add(equal(look_up(text, std::move(keys), std::move(codes)), all_codes), slots);
  }

  std::vector<std::string> marks_;
  CellFormat format_;
  Route plain_;
  Route clipped_;
  Route binned_;
  Route flagged_;
  std::vector<Bin> bins_;
  std::vector<Index> category_slots_;
  std::vector<Expression> parts_;
  Index joined_ = 0;
  std::vector<Index> order_;  ///< for each of the network's inputs, its place in the joined parts
};

Expression mean_output(const ModelData& model, const Expression& inputs) {
  std::optional<Expression> sum;
  for (const NamedTensors& weights : model.members) {
    const Expression x = model.architecture.graph.trace(inputs, weights);
    sum = sum ? *sum + x : x;
  }
  return model.members.size() > 1 ? *sum / static_cast<double>(model.members.size()) : *sum;
}

/// As `Predictions` has them.
Expression as_users_see(const Preprocessor& preprocessor, const Expression& outputs) {
  if (preprocessor.task == Task::regression) {
    const auto spread = [](const Column& target) {
      return target.scale != 0 ? 1 / target.scale : 0;
    };
    return each(preprocessor.targets, &Column::offset) +
           cast(outputs, ValueType::float64) * each(preprocessor.targets, spread);
  }
  const Expression chance = clamp(outputs, 0, 1);
  const bool shared = preprocessor.task == Task::classification && chance->width == 1;
  return shared ? join({1 - chance, chance}) : chance;
}

/// NaN for a row with a value that isn't finite, and otherwise 0. `predict` refuses such a row, and
/// here a ReLU or a clamp could make it look sound.
Expression nan_unless_finite(const Expression& a) {
  return dense(a * 0, std::vector<double>(a->width, 1), {0});
}

/// The most that rounding to float32 changes a number of this size.
double rounding_at(double size) {
  return size > FLT_MAX ? INFINITY : std::max(size * FLT_EPSILON / 2, double{FLT_TRUE_MIN});
}

/// Whether the rounding could move one of the network's inputs by over 2e-5. A column counts as
/// whole numbers, which lose nothing, if the values that the model knows of are whole.
bool needs_more_digits(const Input& input) {
  if (input.kind == Kind::text || !input.fill) return false;
  const auto is_exact = [](double value) {
    return std::abs(value) <= 0x1p24 && value == std::trunc(value);
  };
  bool whole = is_exact(input.low) && is_exact(input.high);
  double slope = input.scale;
  for (const Bin& bin : input.bins) {
    whole = whole && is_exact(bin.low);
    slope = std::max(slope, (bin.encode(bin.high) - bin.encode(bin.low)) / (bin.high - bin.low));
  }
  return !whole && slope * rounding_at(std::max(-input.low, input.high)) > 2e-5;
}

}  // namespace

Trace trace(const ModelData& model, ValueType scalar) {
  const Preprocessor& preprocessor = model.preprocessor;
  Encoder encoder(preprocessor);
  const Expression inputs = encoder.encode(scalar);
  const Expression outputs = mean_output(model, inputs);
  const Expression result = cast(as_users_see(preprocessor, outputs), scalar) +
                            cast(nan_unless_finite(join({inputs, outputs})), scalar);
  return {std::move(encoder.numeric), std::move(encoder.categorical), preprocessor.output_names(),
          preprocessor.task, result};
}

std::vector<std::string> export_warnings(const Preprocessor& preprocessor, ValueType scalar) {
  std::vector<std::string> rounded;
  std::vector<std::string> numbered;
  for (const Input& input : preprocessor.inputs) {
    if (needs_more_digits(input)) rounded.push_back(in_quotes(input.name));
    if (input.kind == Kind::text && takes_numbers(input)) numbered.push_back(in_quotes(input.name));
  }
  for (const Column& target : preprocessor.targets) {
    if (target.scale * rounding_at(std::abs(target.offset)) > 1e-3) {
      rounded.push_back(in_quotes(target.name));
    }
  }
  std::vector<std::string> warnings;
  if (scalar == ValueType::float32 && !rounded.empty()) {
    warnings.push_back(fmt::format(
        "warning: these columns need more digits than float32 has, so results may differ from "
        "predict's: {}; a .hpp export takes float64",
        brief_list(rounded)));
  }
  if (!numbered.empty()) {
    warnings.push_back(fmt::format(
        R"(warning: these columns have categories that are numbers, which match as "7" or "7.0" )"
        R"(but not as "007": {})",
        brief_list(numbered)));
  }
  return warnings;
}

}  // namespace matchstick::detail
