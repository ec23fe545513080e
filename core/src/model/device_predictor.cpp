#include "core/src/model/device_predictor.hpp"

#include "core/src/model/evaluator.hpp"
#include "core/src/model/fused_network.hpp"
#include "kernels/internal/checks.hpp"
#include "kernels/internal/layer_ops.hpp"
#include "kernels/internal/scalars.hpp"
#include "kernels/internal/streams.hpp"

namespace matchstick::detail {
namespace {

/// A row of numbers holds a category itself, and not its index.
double number_of_category(const Input& input, double index) {
  return number_in(input.categories[static_cast<Index>(index)]).value_or(NAN);
}

/// Gives a column's effects by the values that a row of numbers holds.
Effects effects_by_number(const Input& input, feature::Entries entries) {
  Effects effects(entries.first, entries.first + entries.count);
  if (input.kind != Kind::text) return effects;
  for (feature::Entry& entry : effects)
    entry.key = feature::key_of(number_of_category(input, entry.key));
  std::erase_if(effects, [](const feature::Entry& entry) { return std::isnan(entry.key); });
  std::ranges::sort(effects, {}, &feature::Entry::key);
  return effects;
}

std::vector<Decoding> decodings_of(const Preprocessor& preprocessor, Index outputs) {
  std::vector<Decoding> decodings(preprocessor.output_names().size());
  for (Index i = 0; i < std::ssize(decodings); ++i)
    decodings[i] = decoding_of(preprocessor, outputs, i);
  return decodings;
}

bool is_packed_float32(ConstView view) {
  return view.scalar == Scalar::float32 && view.rows > 0 && view.row_stride == view.columns &&
         (view.column_stride == 1 || view.columns == 1) &&
         reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0;
}

}  // namespace

template <class T>
std::span<const T> DevicePredictor::upload(const std::vector<T>& table) {
  const auto words = static_cast<Index>(table.size() * sizeof(T) / sizeof(double));
  const View copy = tables_.emplace_back(stream_.device(), Scalar::float64, 1, words).view();
  transfer(stream_, copy, {table.data(), Scalar::float64, 1, words});
  stream_.synchronize();
  return {static_cast<const T*>(copy.data), table.size()};
}

std::vector<Encoding> DevicePredictor::encodings() {
  std::vector<Encoding> all;
  for (int column = 0; const Input& input : preprocessor_.inputs) {
    input.for_each_feature([&]<class Formula>(const Formula& formula, auto... parameters) {
      Encoding encoding{
          .column = column, .fill = input.fill.value_or(NAN), .weight = input.weight_of(formula)};
      for_each_formula<feature::All>([&]<class Other>(int index) {
        if (std::is_same_v<Other, Formula>) encoding.formula = index;
      });
      if constexpr (std::is_same_v<Formula, feature::Effect>) {
        const std::span on_device = upload(effects_by_number(input, parameters...));
        encoding.entries = {on_device.data(), std::ssize(on_device)};
      } else if constexpr (std::is_same_v<Formula, feature::OneHot>) {
        encoding.parameters[0] = number_of_category(input, parameters...);
      } else {
        std::ranges::copy(std::initializer_list<double>{parameters...}, encoding.parameters);
      }
      all.push_back(encoding);
    });
    ++column;
  }
  return all;
}

DevicePredictor::DevicePredictor(Stream& stream, Parameters& parameters,
                                 const Preprocessor& preprocessor, bool allows_fp16)
    : stream_(stream),
      parameters_(parameters),
      preprocessor_(preprocessor),
      max_rows_(rows_scored_at_once(parameters.architecture(), stream.device())),
      network_(parameters, {.max_rows = max_rows_}),
      inputs_(network_.make_inputs(max_rows_)),
      mean_(stream.device(), Scalar::float32, parameters.flat().rows > 1 ? max_rows_ : 0,
            parameters.graph().outputs()),
      gap_marks_(upload(CellFormat('.', false, preprocessor.gap_marks()).gap_numbers())) {
  const std::vector<Encoding> all_encodings = encodings();
  const std::vector<Decoding> all_decodings =
      decodings_of(preprocessor, parameters.graph().outputs());
  encodings_ = upload(all_encodings);
  decodings_ = upload(all_decodings);
  fused_ = fused_prediction(all_encodings, all_decodings, allows_fp16);
  const auto text = std::ranges::find_if_not(preprocessor.inputs, &Input::takes_numbers);
  if (text != preprocessor.inputs.end()) text_input_ = &*text;
}

fused::Prediction DevicePredictor::fused_prediction(std::span<const Encoding> encodings,
                                                    std::span<const Decoding> decodings,
                                                    bool allows_fp16) {
  const Graph& graph = parameters_.graph();
  const auto described = fused_network(graph, 1, allows_fp16 ? Precision::fp16 : Precision::full);
  const auto* network = std::get_if<fused::Network>(&described);
  if (network == nullptr || parameters_.flat().rows > 1 || !gap_marks_.empty() ||
      graph.nodes_before_loss < graph.nodes.size()) {
    return {};
  }
  return fused::make_prediction(
      stream_,
      {*network, static_cast<const float*>(parameters_.flat().data), encodings, decodings});
}

void DevicePredictor::predict(ConstView rows, View out, CUstream_st* callers_stream) {
  if (text_input_ != nullptr) {
    reject(
        "predict: the column {} holds text, which a matrix of numbers can't; give a Model its "
        "cells by name",
        in_quotes(text_input_->name));
  }
  const Checks checks("predict(out, rows)");
  checks.output(out, stream_);
  checks.separate_input(out, 1, rows, stream_);
  checks.shape(0, out, rows.rows, std::ssize(decodings_));
  checks.shape(1, rows, rows.rows, std::ssize(preprocessor_.inputs));
  if (!includes(Reals(), out.scalar)) checks.reject_scalar(0, out.scalar);
  if (!includes(Reals(), rows.scalar)) checks.reject_scalar(1, rows.scalar);
  in_order_of(callers_stream, stream_, [&] {
    if (fused_ && is_packed_float32(rows) && is_packed_float32(out)) return fused_(out, rows);
    for (Index first = 0; first < rows.rows; first += max_rows_) {
      const Index count = std::min(max_rows_, rows.rows - first);
      predict_block(rows.slice_rows(first, count), out.slice_rows(first, count));
    }
  });
}

void DevicePredictor::predict_block(ConstView rows, View out) {
  const View inputs = inputs_.view.slice_rows(0, rows.rows);
  encode_rows(stream_, inputs, rows, encodings_.data(), gap_marks_);
  const Index members = parameters_.flat().rows;
  ConstView outputs;
  for (Index member = 0; member < members; ++member) {
    network_.use_parameters(parameters_.flat(member));
    network_.forward(stream_, {inputs});
    outputs = network_.outputs(stream_, {inputs});
    if (members == 1) break;
    const View mean = mean_.view().slice_rows(0, rows.rows);
    multiply_add(stream_, mean, outputs, 1 / static_cast<double>(members),
                 member > 0 ? Operand(mean) : Operand(0));
    outputs = mean;
  }
  decode_rows(stream_, out, outputs, inputs, decodings_.data());
}

}  // namespace matchstick::detail
