#include "core/src/distributed/ranks.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include "core/src/experiment/train_groups.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

constexpr std::chrono::milliseconds polling_interval(2);

/// The last byte of a worker's message says what the rest is.
enum class MessageKind : char {
  states,    ///< Some members' states, in the form of a checkpoint.
  finished,  ///< The worker's last message. It holds the error that halted the worker, if any.
};

/// Sends a worker's results to the root, and halts the worker when the root asks for that.
class ResultSender final : public ResultSink {
 public:
  ResultSender(const Experiment& experiment, Callbacks& callbacks, Communicator& communicator)
      : experiment_(experiment), callbacks_(callbacks), communicator_(communicator) {}

  void after_chunk() override {
    const std::scoped_lock lock(mutex_);
    if (communicator_.receive()) callbacks_.halt(std::make_exception_ptr(Error("rank 0 halted")));
  }

  void add_states(MemberStates states, bool /*urgent*/) override {
    send(MessageKind::states, checkpoint_bytes({std::move(states)}, experiment_.fingerprint));
  }

  void send(MessageKind kind, std::string message) {
    message.push_back(static_cast<char>(kind));
    const std::scoped_lock lock(mutex_);
    communicator_.send(0, std::move(message));
  }

 private:
  const Experiment& experiment_;
  Callbacks& callbacks_;
  Communicator& communicator_;
  std::mutex mutex_;
};

std::jthread start_thread(const std::function<void()>& work) {
  try {
    return std::jthread(work);
  } catch (const std::system_error& error) {
    fail("can't start a thread to receive the other ranks' results: {}", error.what());
  }
}

void send_to_workers(Communicator& communicator, const std::string& message) {
  for (int worker = 1; worker < communicator.rank().count; ++worker) {
    communicator.send(worker, message);
  }
}

/// Collects the workers' states until each worker has finished.
void receive_from_workers(const Experiment& experiment, Callbacks& callbacks,
                          ResultCollector& results, Communicator& communicator) {
  bool workers_halted = false;
  for (int working = communicator.rank().count - 1; working > 0;) {
    // The callbacks must be able to interrupt the job after the root's own groups have finished.
    callbacks.halt_on_error([&] { callbacks.report_progress(0); });
    if (callbacks.is_halted() && !std::exchange(workers_halted, true)) {
      send_to_workers(communicator, "halt");
    }
    std::optional<std::string> message = communicator.receive();
    if (!message) {
      std::this_thread::sleep_for(polling_interval);
      results.save_if_due();
      continue;
    }
    const auto kind = static_cast<MessageKind>(message->back());
    message->pop_back();
    if (kind == MessageKind::states) {
      Checkpoint received =
          parse_checkpoint(std::move(*message), experiment.fingerprint, experiment.members, "{}");
      results.add_states(std::move(received.members), /*urgent=*/true);
    } else {
      --working;
      if (!message->empty()) callbacks.halt(std::make_exception_ptr(Error(*message)));
    }
  }
}

}  // namespace

void train_as_root(const Experiment& experiment, Learner* learner, Callbacks& callbacks,
                   ResultCollector& results, Communicator& communicator) {
  const std::vector<Group> groups = make_groups(experiment, results.checkpoint().members);
  {
    std::jthread receiver;
    if (communicator.rank().count > 1) {
      send_to_workers(communicator, checkpoint_bytes(results.checkpoint(), experiment.fingerprint));
      receiver = start_thread([&] {
        callbacks.halt_on_error(
            [&] { receive_from_workers(experiment, callbacks, results, communicator); });
      });
    }
    train_groups(experiment, groups, learner, callbacks, results);
    // A launcher soon kills an interrupted job, so the root saves before it waits for the workers.
    if (callbacks.is_halted()) results.save();
  }
  if (callbacks.is_halted()) results.save();
  callbacks.throw_if_halted();
}

void train_as_worker(const Experiment& experiment, Learner* learner, Callbacks& callbacks,
                     Communicator& communicator) {
  std::optional<std::string> bytes;
  while (!(bytes = communicator.receive())) std::this_thread::sleep_for(polling_interval);
  const std::vector<Group> groups = make_groups(
      experiment, parse_checkpoint(std::move(*bytes), experiment.fingerprint, experiment.members,
                                   "this rank's run is not that of rank 0, since {}")
                      .members);
  ResultSender sender(experiment, callbacks, communicator);
  train_groups(experiment, groups, learner, callbacks, sender);
  std::string failure;
  try {
    callbacks.throw_if_halted();
  } catch (const std::exception& error) {
    failure = fmt::format("rank {} stopped: {}", communicator.rank().number, error.what());
  }
  sender.send(MessageKind::finished, std::move(failure));
}

}  // namespace matchstick::detail
