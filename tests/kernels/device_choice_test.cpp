// How `auto` chooses among GPUs, with a stand-in for the CUDA back end.

#include <string>
#include <utility>
#include <vector>

#include "kernels/internal/backend.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

/// Takes the place of the CUDA back end while it lives. Each GPU has a reason why it is unusable,
/// or an empty string.
class StandInGpus final : public detail::Backend {
 public:
  explicit StandInGpus(std::vector<std::string> reasons)
      : reasons_(std::move(reasons)), real_(std::exchange(detail::cuda_backend, this)) {}
  ~StandInGpus() override { detail::cuda_backend = real_; }

  int device_count() const override { return static_cast<int>(reasons_.size()); }
  std::string why_unusable(Device device) const override { return reasons_.at(device.index()); }
  detail::DeviceInfo info(Device /*device*/) const override { return {}; }
  detail::Memory allocate(Device /*device*/, Index /*bytes*/) const override {
    return {nullptr, nullptr};
  }
  Index free_bytes(Device /*device*/) const override { return 0; }
  std::unique_ptr<detail::Queue> open(Device /*device*/, int /*threads*/) const override {
    return nullptr;
  }
  std::unique_ptr<detail::Queue> borrow(Device /*device*/, CUstream_st* /*stream*/) const override {
    return nullptr;
  }

 private:
  std::vector<std::string> reasons_;
  const Backend* real_;
};

TEST(DeviceChoice, AutoSkipsGpusThatTheProgramHasNoCodeFor) {
  const StandInGpus gpus({"no code", "", "no code", ""});
  EXPECT_EQ(Device::parse("auto"), Device::cuda(1));
  EXPECT_EQ(detail::first_usable_device(2), Device::cuda(3));
  EXPECT_EQ(detail::first_usable_device(4), Device::cuda(1));
  EXPECT_THAT([] { Stream(Device::cuda(2)); },
              testing::ThrowsMessage<Error>("can't use cuda:2: no code; or use the device cuda:1"));
}

TEST(DeviceChoice, WithNoUsableGpuTheTrainerTakesTheCpuAndSaysWhy) {
  const StandInGpus gpus({"no code for sm_86"});
  EXPECT_EQ(Device::parse("auto"), Device::cpu());
  EXPECT_EQ(Device::cuda_count(), 0);
  const Problem problem(Task::classification, 40, 3, 2);
  const Trainer trainer(Config::parse("{}"), problem.data());
  EXPECT_THAT(trainer.notes(), testing::Contains(testing::AllOf(HasSubstr("device: cpu"),
                                                                HasSubstr("no code for sm_86"))));
  const Config named = Config::parse(R"({"training": {"device": "cuda"}})");
  EXPECT_THAT([&] { Trainer(named, problem.data()); },
              testing::ThrowsMessage<Error>(HasSubstr("no code for sm_86; or use the device cpu")));
}

}  // namespace
}  // namespace matchstick::test
