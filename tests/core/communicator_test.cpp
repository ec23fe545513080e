// Jobs whose ranks are threads, so that a test can interrupt one rank at a chosen step.

#include "core/internal/communicator.hpp"

#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

/// Rank 0 or 1 of a pair that shares two queues.
class ThreadCommunicator final : public detail::Communicator {
 public:
  struct Queues {
    std::mutex mutex;
    std::array<std::deque<std::string>, 2> messages;
  };

  ThreadCommunicator(Queues& queues, int number) : queues_(queues), number_(number) {}

  detail::Rank rank() const override { return {.number = number_, .count = 2}; }
  void send(int destination, std::string message) override {
    const std::scoped_lock lock(queues_.mutex);
    queues_.messages.at(destination).push_back(std::move(message));
  }
  std::optional<std::string> receive() override {
    const std::scoped_lock lock(queues_.mutex);
    std::deque<std::string>& queue = queues_.messages.at(number_);
    if (queue.empty()) return std::nullopt;
    std::string message = std::move(queue.front());
    queue.pop_front();
    return message;
  }
  void leave(int /*status*/) override {}

 private:
  Queues& queues_;
  int number_;
};

class TwoRanks : public testing::Test {
 protected:
  Config config(const std::string& output) const {
    return Config::parse(R"({
      "data": {"train": "data/penguins.csv", "target": "species"},
      "model": {"layers": [{"type": "dense", "units": 8}, "relu", "dense"]},
      "training": {"epochs": 6, "batch_size": 32, "ensemble": 2, "device": "cpu", "threads": 1,
                   "checkpoint_seconds": 1000}})")
        .set("output", folder_ / output);
  }

  /// Resumes in one process, and returns the first epoch that each member trains.
  std::map<Index, Index> resume_alone() const {
    Trainer trainer(config("two"));
    std::map<Index, Index> first_epochs;
    trainer.on_epoch([&](const EpochReport& report) {
      first_epochs.emplace(report.member.value_or(-1), report.epoch);
    });
    trainer.fit(ExistingRun::resume);
    Trainer(config("one")).fit();
    for (const std::string name : {"/model.safetensors", "/history.jsonl"}) {
      EXPECT_TRUE(folder_.read("one" + name) == folder_.read("two" + name)) << name;
    }
    return first_epochs;
  }

  const Folder folder_;
  ThreadCommunicator::Queues queues_;
  ThreadCommunicator first_{queues_, 0};
  ThreadCommunicator second_{queues_, 1};
  Trainer root_ = detail::distributed_trainer(config("two"), /*sweep=*/false, first_);
  Trainer worker_ = detail::distributed_trainer(config("two"), /*sweep=*/false, second_);
};

TEST_F(TwoRanks, AWorkersErrorEndsTheRootAndItsEpochsAreSaved) {
  worker_.on_epoch([](const EpochReport& report) {
    if (report.epoch == 3) throw Error("out of luck");
  });
  const std::jthread worker([&] { worker_.fit(); });
  EXPECT_THAT([&] { root_.fit(); },
              testing::ThrowsMessage<Error>(HasSubstr("rank 1 stopped: out of luck")));
  EXPECT_EQ(resume_alone().at(1), 4);
}

TEST_F(TwoRanks, InterruptingTheRootHaltsAWorkerAndSavesItsEpochs) {
  std::promise<void> worker_is_midway;
  worker_.on_epoch([&](const EpochReport& report) {
    if (report.epoch != 3) return;
    worker_is_midway.set_value();
    for (bool told = false; !told; std::this_thread::yield()) {
      const std::scoped_lock lock(queues_.mutex);
      told = !queues_.messages[1].empty();
    }
  });
  root_.on_epoch([&](const EpochReport& report) {
    if (report.epoch != 2) return;
    worker_is_midway.get_future().wait();
    throw std::runtime_error("interrupted");
  });
  const std::jthread worker([&] { worker_.fit(); });
  EXPECT_THAT([&] { root_.fit(); }, testing::ThrowsMessage<std::runtime_error>("interrupted"));
  EXPECT_THAT(resume_alone(), testing::ElementsAre(testing::Pair(0, 3), testing::Pair(1, 4)));
}

}  // namespace
}  // namespace matchstick::test
