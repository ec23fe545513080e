// These tests run the command under the limits that a batch system or a container sets.

#include <fmt/format.h>

#include <string>

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

class UnderLimits : public testing::Test {
 protected:
  void SetUp() override {
#ifdef MATCHSTICK_SANITIZED
    GTEST_SKIP() << "the sanitizers reserve terabytes of addresses";
#endif
  }

  /// Trains briefly on four threads, after a shell command that sets the limits.
  Outcome train(const std::string& limits) const {
    return run(folder_, limits +
                            " && timeout -s KILL 60 matchstick train configs/digits.json "
                            "--device cpu --overwrite --set training.epochs=1 "
                            "--set training.threads=4 >/dev/null && "
                            "matchstick predict runs/digits data/digits/test.csv --device cpu");
  }

 private:
  Folder folder_;
};

TEST_F(UnderLimits, TrainingEndsOrNamesTheLackOfMemory) {
  for (const char* flag : {"-v", "-d"}) {
    // The limit rises until the run has room.
    int status = 1;
    for (int mebibytes = 50; status != 0 && mebibytes < 4000; mebibytes += 50) {
      const Outcome outcome = train(fmt::format("ulimit {} {}", flag, mebibytes << 10));
      status = outcome.status;
      if (status == 0) continue;
      ASSERT_THAT(status, testing::AnyOf(1, 2, 127)) << mebibytes << " MiB: " << outcome.error;
      EXPECT_THAT(outcome.error, testing::ContainsRegex("memory|is free|loading shared libraries"));
    }
    EXPECT_EQ(status, 0);
  }
}

TEST_F(UnderLimits, ThreadsLeaveRoomForTheWork) {
  // A CUDA build maps large libraries, so the limit is on writable memory, which has the stacks.
  const Outcome outcome = train("ulimit -s 200000 && ulimit -d 330000");
  if (outcome.error.find("ulimit:") != std::string::npos) GTEST_SKIP() << outcome.error;
  EXPECT_EQ(outcome.status, 0) << outcome.error;
}

TEST_F(UnderLimits, ThreadsThatCannotStartChangeNoResult) {
  // A thread's stack is as large as the stack limit, so no thread fits in the address space.
  const Outcome limited = train("ulimit -s 8000000 && ulimit -v 4000000");
  if (limited.error.find("ulimit:") != std::string::npos) GTEST_SKIP() << limited.error;
  ASSERT_EQ(limited.status, 0) << limited.error;
  EXPECT_EQ(limited.out, train("true").out);
}

}  // namespace
}  // namespace matchstick::test
