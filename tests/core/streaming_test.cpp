#include "tests/support/runs.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_ENGINES(Streaming, "layered", "fused");

TEST_P(Streaming, GivesTheBitsThatResidentDataGives) {
  const Folder folder;
  for (const auto& [task, batch_size] :
       {std::pair{Task::classification, "7"}, {Task::regression, "4000"}}) {
    const Problem problem(task, task == Task::regression ? 500'000 : 5'000, 11, 3);
    Config config =
        here(busy_config()).set("training.epochs", "3").set("training.batch_size", batch_size);
    if (task == Task::classification) {
      config.set("data.class_weights", "balanced").set("training.ensemble", "2");
    }
    Trainer resident(config.set("output", folder / "resident"), problem.data());
    Trainer streamed(
        config.set("output", folder / "streamed").set("training.device_memory", "1000"),
        problem.data());
    const auto streams = testing::Contains(HasSubstr("stream from the host"));
    EXPECT_THAT(resident.notes(), testing::Not(streams));
    EXPECT_THAT(streamed.notes(), streams);
    EXPECT_EQ(streamed.fit(ExistingRun::overwrite).train.loss,
              resident.fit(ExistingRun::overwrite).train.loss);
    EXPECT_EQ(weights_of(streamed.model()), weights_of(resident.model()));
    EXPECT_EQ(folder.read("streamed/history.jsonl"), folder.read("resident/history.jsonl"));
  }
}

}  // namespace
}  // namespace matchstick::test
