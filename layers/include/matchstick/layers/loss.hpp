#pragma once

#include <functional>
#include <matchstick/kernels/stream.hpp>
#include <matchstick/layers/spec.hpp>
#include <memory>

namespace matchstick {

/// What a loss needs to run on one batch. All four views have one shape and type, with a row for
/// each sample and a column for each output, and may have gaps between rows.
struct LossPass {
  Stream& stream;
  ConstView outputs;
  ConstView targets;  ///< They are scaled as `data.preprocess` says. A class is a one-hot row.
  View losses;        ///< It gets each output's loss. A row's loss is their mean.
  View derivatives;   ///< It gets the derivative of the row's sum of losses by each output.
};

/// A loss of your own. As with a `Layer`, its methods only enqueue work on the stream.
class Loss {
 public:
  virtual ~Loss() = default;

  /// Whether it runs on this device with this type. Training needs float32, and a gradient check
  /// float64.
  virtual bool supports(Device device, Scalar scalar) const = 0;
  virtual void compute(const LossPass& pass) = 0;
};

/// Makes a loss from a spec whose options are checked and filled in. Several threads may call it at
/// once.
using LossFactory = std::function<std::unique_ptr<Loss>(const Spec& spec)>;

/// Lets configs name a loss of your own. Throws if the name is taken.
void register_loss(const std::string& type, const std::vector<Option>& options,
                   LossFactory factory);

}  // namespace matchstick
