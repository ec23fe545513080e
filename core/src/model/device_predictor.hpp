#pragma once

#include "core/src/preprocess/preprocessor.hpp"
#include "kernels/internal/fused_prediction.hpp"
#include "layers/internal/network.hpp"

namespace matchstick::detail {

/// Predicts raw rows that are on the parameters' device, with no allocation, copy to the host or
/// wait.
class DevicePredictor {
 public:
  /// All three must outlive it. It averages the parameters' members. `allows_fp16` lets a network
  /// that runs in one kernel round its products' operands to fp16.
  DevicePredictor(Stream& stream, Parameters& parameters, const Preprocessor& preprocessor,
                  bool allows_fp16 = false);

  /// The work takes its turn in the caller's `cudaStream_t`.
  void predict(ConstView rows, View out, CUstream_st* callers_stream);

 private:
  template <class T>
  std::span<const T> upload(const std::vector<T>& table);
  /// Describes the inputs, and puts the columns' effects on the device.
  std::vector<Encoding> encodings();
  /// Returns an empty function unless one kernel can do all of the work.
  fused::Prediction fused_prediction(std::span<const Encoding> encodings,
                                     std::span<const Decoding> decodings, bool allows_fp16);
  void predict_block(ConstView rows, View out);

  Stream& stream_;
  Parameters& parameters_;
  const Preprocessor& preprocessor_;
  Index max_rows_;
  Network network_;
  Network::Padded inputs_;
  Buffer mean_;  ///< An ensemble's mean outputs.
  std::vector<Buffer> tables_;
  std::span<const Encoding> encodings_;
  std::span<const double> gap_marks_;
  std::span<const Decoding> decodings_;
  fused::Prediction fused_;
  const Input* text_input_ = nullptr;  ///< A column that no number can stand for, if there is one.
};

}  // namespace matchstick::detail
