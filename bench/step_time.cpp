// Prints the microseconds that a step of `Trainer::fit` takes, with each epoch's shuffle and checks
// included. training.py runs it.

#include <fmt/format.h>

#include <cmath>
#include <matchstick/matchstick.hpp>

#include "bench/timing.hpp"

namespace {

using namespace matchstick;

Buffer on_host(Stream& stream, ConstView view) {
  Buffer copy({}, view.scalar, view.rows, view.columns);
  transfer(stream, copy.view(), view);
  stream.synchronize();
  return copy;
}

/// Random inputs, and targets that a linear map of them gives.
std::pair<Buffer, Buffer> make_data(Device device, Index rows, Index width, Index outputs,
                                    bool classes) {
  Stream stream(device);
  Buffer inputs(device, Scalar::float32, rows, width);
  Buffer map(device, Scalar::float32, width, outputs);
  Buffer values(device, Scalar::float32, rows, outputs);
  Buffer labels(device, Scalar::int32, rows, 1);
  ops::random_uniform(stream, inputs.view(), {1}, -std::sqrt(3), std::sqrt(3));
  ops::random_uniform(stream, map.view(), {2}, -std::sqrt(3), std::sqrt(3));
  ops::matmul(stream, values.view(), inputs.view(), map.view(), 1 / std::sqrt(width));
  ops::argmax(stream, labels.view(), values.view());
  return {on_host(stream, inputs.view()), on_host(stream, (classes ? labels : values).view())};
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 7)
    throw InputError("usage: DEVICE PRECISION LOSS ROWS BATCH WIDTH WIDTH...");
  const std::string& loss = arguments[2];
  std::string layers;
  for (std::size_t i = 6; i + 1 < arguments.size(); ++i) {
    layers += fmt::format(R"({{"type": "dense", "units": {}}}, "relu", )", arguments[i]);
  }
  Config config = Config::parse(R"({
    "data": {"validation": 0, "preprocess": "none"}, "optimizer": "adam", "schedule": "constant"})");
  config.set("model.layers", "[" + layers + R"("dense"])")
      .set("loss", loss)
      .set("training.device", arguments[0])
      .set("training.precision", arguments[1])
      .set("training.batch_size", arguments[4])
      .set("training.epochs", std::to_string(1 + bench::samples));

  const auto [inputs, targets] =
      make_data(Device::parse(arguments[0]), std::stoll(arguments[3]), std::stoll(arguments[5]),
                std::stoll(arguments.back()), loss == "cross_entropy");
  Trainer trainer(config, {inputs.view(), targets.view()});
  std::vector<EpochReport> epochs;
  trainer.on_epoch([&](const EpochReport& report) { epochs.push_back(report); });
  trainer.fit();

  if (epochs.back().loss >= epochs.front().loss) throw Error("the loss didn't fall");
  std::vector<double> seconds;
  for (const EpochReport& epoch : std::span(epochs).subspan(1)) seconds.push_back(epoch.seconds);
  fmt::print("{:.2f}\n", 1e6 * bench::median(seconds) / static_cast<double>(epochs.front().steps));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
