#include <fmt/args.h>

#include <matchstick/matchstick.hpp>

#include "core/src/export/formats.hpp"

namespace matchstick::detail {
namespace {

constexpr std::string_view frame =
    R"(// A model from Matchstick {version}. It needs C++17, and never allocates or throws.

#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string_view>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "NaN marks a gap here, so add -fno-finite-math-only after -ffast-math"
#endif

namespace {name} {{

using namespace std::string_view_literals;

{names}
namespace detail {{

{constants}
inline void dense(float* y, long units, const float* x, long inputs, const float* weights,
                  const float* bias) {{
  for (long j = 0; j < units; ++j) y[j] = 0;
  for (long i = 0; i < inputs; ++i) {{
    if (x[i] == 0) continue;
    for (long j = 0; j < units; ++j) y[j] += x[i] * weights[i * units + j];
  }}
  for (long j = 0; j < units; ++j) y[j] += bias[j];
}}

inline void softmax(float* y, const float* x, long width) {{
  float top = x[0];
  for (long i = 1; i < width; ++i) top = x[i] > top ? x[i] : top;
  float total = 0;
  for (long i = 0; i < width; ++i) total += y[i] = std::exp(x[i] - top);
  for (long i = 0; i < width; ++i) y[i] /= total;
}}

// The keys are sorted. Padding is spaces, tabs and no-break spaces.
template <std::size_t Count>
float look_up(std::string_view text, const std::string_view (&keys)[Count], const float* values) {{
  for (std::size_t size = 0; size != text.size();) {{
    size = text.size();
    for (const std::string_view pad : {{" "sv, "\t"sv, "\302\240"sv}}) {{
      if (text.rfind(pad, 0) == 0) text.remove_prefix(pad.size());
      const std::size_t end = text.size() - std::min(text.size(), pad.size());
      if (std::string_view(text.data() + end, text.size() - end) == pad) text.remove_suffix(pad.size());
    }}
  }}
  const std::string_view* found = std::lower_bound(keys, keys + Count, text);
  return found != keys + Count && *found == text ? values[found - keys] : -1;
}}

template <std::size_t Count>
float look_up(float number, const float (&keys)[Count], const float* values) {{
  const float* found = std::lower_bound(keys, keys + Count, number);
  return found != keys + Count && *found == number ? values[found - keys] : 0;
}}

}}  // namespace detail

/// Takes one raw row, in the order of the names above. NaN and "" are gaps, and a date is its days
/// since 1970. Gives a value for each of `output_names`, or NaN for a row that it can't take.
template <{sizes}>
std::array<double, {outputs}> predict({parameters}) {{
{checks}  using namespace detail;
{body}  return result;
}}
{labels}
}}  // namespace {name}
)";

constexpr std::string_view labels_frame = R"(
/// A label, or the second of two classes, is chosen if its probability is above this.
inline constexpr double threshold = {threshold};

/// Takes the result of `predict`. Gives 1 or 0 for each label, or the chosen one of two classes as an
/// index into `output_names`. A NaN gives -1.
inline std::array<int, {count}> labels(const std::array<double, {outputs}>& probabilities) {{
  std::array<int, {count}> result;
  for (std::size_t i = 0; i < result.size(); ++i) {{
    const double p = probabilities[probabilities.size() - result.size() + i];
    result[i] = std::isnan(p) ? -1 : p > threshold ? 1 : 0;
  }}
  return result;
}}
)";

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// A string literal. Any byte that could mean something to a compiler is written as its number.
std::string literal(std::string_view text) {
  std::string spelt = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    spelt += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return spelt + "\"sv";
}

std::string literal(double value, ValueType type) {
  if (type == ValueType::index) return fmt::to_string(static_cast<Index>(value));
  const bool narrow = type == ValueType::float32;
  if (std::isnan(value)) return "NAN";
  if (std::isinf(narrow ? static_cast<float>(value) : value)) {
    return value < 0 ? "-INFINITY" : "INFINITY";
  }
  std::string text = narrow ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return narrow ? text + "f" : text;
}

std::string_view cpp_type(ValueType type) {
  constexpr std::array names{"float", "double", "long", "bool", "std::string_view"};
  return names[static_cast<int>(type)];
}

/// The items in braces, in lines of about 100 columns.
template <class Item, class... More>
std::string braced(const std::vector<Item>& items, More... more) {
  std::string text = "{";
  std::size_t line_end = 0;
  for (const Item& item : items) {
    if (text.size() > line_end) {
      line_end = text.size() + 85;
      text += "\n   ";
    }
    text += " " + literal(item, more...) + ",";
  }
  return text + "}";
}

/// Writes each step of a trace as one statement. An array on the stack is used again once nothing
/// needs its values.
class BodyWriter {
 public:
  explicit BodyWriter(const Expression& result) {
    const std::vector<const Term*> terms = terms_in_order(result);
    for (const Term* term : terms) {
      for (const Expression& operand : term->operands) ++uses_[operand.term()];
    }
    for (const Term* term : terms) {
      if (term->operation == Operation::input) {
        names_[term] = term->type == ValueType::text ? "categorical" : "numeric";
      } else if (term->operation == Operation::constant) {
        names_[term] = add_constant(term->type, braced(term->values, term->type));
      } else {
        names_[term] = term == result.term() ? add_result(*term) : add_variable(*term);
        add_statement(*term);
        for (const Expression& operand : term->operands) release(operand.term());
      }
    }
  }

  std::string constants;
  std::string body;

 private:
  std::string add_constant(ValueType type, const std::string& values) {
    std::string name = fmt::format("c{}", count_++);
    constants += fmt::format("inline constexpr {} {}[] = {};\n", cpp_type(type), name, values);
    return name;
  }

  /// Adds the keys and values of a look-up. The header trims its text, so it needs no padded keys.
  std::string add_table(const Term& term) {
    if (term.operation == Operation::look_up_number) {
      const std::string name = add_constant(term.type, braced(term.number_keys, term.type));
      return name + ", " + add_constant(term.type, braced(term.values, term.type));
    }
    std::vector<std::string> keys;
    std::vector<double> values;
    for (std::size_t i = 0; i < term.keys.size(); ++i) {
      if (unpadded(term.keys[i]) != term.keys[i]) continue;
      keys.push_back(term.keys[i]);
      values.push_back(term.values[i]);
    }
    const std::string name = add_constant(ValueType::text, braced(keys));
    return name + ", " + add_constant(term.type, braced(values, term.type));
  }

  std::string add_result(const Term& term) {
    body += fmt::format("  std::array<double, {}> result;\n", term.width);
    return "result";
  }

  std::string add_variable(const Term& term) {
    if (auto spare = spare_.extract({term.type, term.width})) return spare.mapped();
    std::string name = fmt::format("v{}", count_++);
    body += fmt::format("  {} {}[{}];\n", cpp_type(term.type), name, term.width);
    return name;
  }

  void release(const Term* term) {
    if (--uses_[term] > 0 || term->operands.empty()) return;
    spare_.emplace(std::pair(term->type, term->width), names_[term]);
  }

  void add_loop(const Term& term, Index first, Index count, const std::string& value) {
    body += fmt::format("  for (std::size_t i = 0; i < {}; ++i) {}[i{}] = {};\n", count,
                        names_[&term], first > 0 ? fmt::format(" + {}", first) : "", value);
  }

  void add_statement(const Term& term) {
    const std::string& out = names_[&term];
    const auto name = [&](int i) { return names_[term.operands[i].term()]; };
    const auto element = [&](const Expression& a) {
      return names_[a.term()] + (a->width == 1 ? "[0]" : "[i]");
    };
    switch (term.operation) {
      case Operation::cast:
        add_loop(
            term, 0, term.width,
            fmt::format("static_cast<{}>({})", cpp_type(term.type), element(term.operands[0])));
        break;
      case Operation::pick:
      case Operation::gather:
        add_loop(term, 0, term.width, fmt::format("{}[{}[i]]", name(0), name(1)));
        break;
      case Operation::join:
        for (Index first = 0; const Expression& part : term.operands) {
          add_loop(term, std::exchange(first, first + part->width), part->width, element(part));
        }
        break;
      case Operation::dense:
        body += fmt::format("  dense({}, {}, {}, {}, {}, {});\n", out, term.width, name(0),
                            term.operands[0]->width, name(1), name(2));
        break;
      case Operation::softmax:
        body += fmt::format("  softmax({}, {}, {});\n", out, name(0), term.width);
        break;
      case Operation::look_up:
      case Operation::look_up_number:
        body += fmt::format("  {}[0] = look_up({}[0], {});\n", out, name(0), add_table(term));
        break;
      default:
        fmt::dynamic_format_arg_store<fmt::format_context> operands;
        for (const Expression& operand : term.operands) operands.push_back(element(operand));
        add_loop(term, 0, term.width, fmt::vformat(term.formula.cpp, operands));
    }
  }

  int count_ = 0;
  std::map<const Term*, std::string> names_;
  std::map<const Term*, int> uses_;
  std::multimap<std::pair<ValueType, Index>, std::string> spare_;
};

std::string name_list(std::string_view name, const std::vector<std::string>& names) {
  return fmt::format("inline constexpr std::array<std::string_view, {}> {}_names{};\n",
                     names.size(), name, braced(names));
}

std::string labels_text(const Trace& model) {
  if (!model.threshold) return "";
  const std::size_t outputs = model.output_names.size();
  return fmt::format(labels_frame,
                     fmt::arg("threshold", literal(*model.threshold, ValueType::float64)),
                     fmt::arg("count", model.task == Task::multilabel ? outputs : 1),
                     fmt::arg("outputs", outputs));
}

}  // namespace

std::string header_text(const Trace& model, std::string_view name) {
  std::string space = "matchstick_";
  for (const char c : name) {
    if (is_alphanumeric(c) || space.back() != '_') space += is_alphanumeric(c) ? c : '_';
  }
  // The sizes are deduced, since an array of a fixed size would fill a short row with zeros.
  std::vector<std::string> sizes;
  std::vector<std::string> parameters;
  std::string checks;
  std::string names;
  const auto add_input = [&](std::string_view input, ValueType type,
                             const std::vector<Input>& columns) {
    names += name_list(input, names_of(columns));
    if (columns.empty()) return;
    sizes.push_back(fmt::format("std::size_t {}_count", input));
    parameters.push_back(fmt::format("\n    const {0} (&{1})[{1}_count]", cpp_type(type), input));
    checks += fmt::format(
        "  static_assert({0}_count == {0}_names.size(), \"give a value for each name\");\n", input);
  };
  add_input("numeric", ValueType::float64, model.numeric);
  add_input("categorical", ValueType::text, model.categorical);
  names += name_list("output", model.output_names);
  const BodyWriter writer(model.result);
  return fmt::format(frame, fmt::arg("version", version()), fmt::arg("name", space),
                     fmt::arg("names", names), fmt::arg("constants", writer.constants),
                     fmt::arg("sizes", fmt::join(sizes, ", ")),
                     fmt::arg("outputs", model.output_names.size()),
                     fmt::arg("parameters", fmt::join(parameters, ",")), fmt::arg("checks", checks),
                     fmt::arg("body", writer.body), fmt::arg("labels", labels_text(model)));
}

}  // namespace matchstick::detail
