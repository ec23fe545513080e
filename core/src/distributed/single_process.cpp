#include "core/internal/communicator.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

class SingleProcess final : public Communicator {
 public:
  Rank rank() const override { return {}; }
  void send(int destination, std::string /*message*/) override {
    fail("a single process has no rank {} to send to", destination);
  }
  std::optional<std::string> receive() override { return std::nullopt; }
  void leave(int /*status*/) override {}
};

}  // namespace

Communicator& single_process() {
  static SingleProcess communicator;  // It has no state, so all trainers can share it.
  return communicator;
}

}  // namespace matchstick::detail
