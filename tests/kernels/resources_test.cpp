#include "kernels/internal/resources.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "kernels/internal/thread_pool.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using detail::unlimited;
using Files = std::map<std::string, std::string>;

/// A folder that stands in for the root of a machine with 1,024,000 bytes of available memory.
struct Machine : Folder {
  Machine(const std::string& cgroups, const std::string& mounts, Files files) {
    files["proc/self/cgroup"] = cgroups;
    files["proc/self/mountinfo"] = "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts;
    files["proc/meminfo"] = "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    1000 kB\n";
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((path() / name).parent_path());
      write(name, text);
    }
  }
};

constexpr const char* version2 = "30 21 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";
constexpr const char* version1_container =
    "31 21 0:27 /docker/abc /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
    "32 21 0:28 /docker/abc /cg/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "33 21 0:29 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n";

TEST(CpuQuota, IsTheSmallestOfNestedCgroups) {
  const Machine machine("0::/pod/container/task\n", version2,
                        {{"cg/pod/cpu.max", "250000 100000\n"},
                         {"cg/pod/container/cpu.max", "400000 50000\n"},
                         {"cg/pod/container/task/cpu.max", "max 100000\n"},
                         {"cg/other/cpu.max", "100000 100000\n"}});
  EXPECT_EQ(detail::cpu_quota(machine.path()), 3);
}

TEST(CpuQuota, IsFoundAtTheRootOfAContainer) {
  for (const char* cgroup : {"0::/\n", "0::/../outside\n"}) {
    const Machine machine(cgroup, version2, {{"cg/cpu.max", "1000 100000\n"}});
    EXPECT_EQ(detail::cpu_quota(machine.path()), 1) << cgroup;
  }
}

TEST(CpuQuota, IsReadFromVersion1) {
  const Machine machine("4:cpuset:/docker/abc\n3:cpu,cpuacct:/docker/abc/job\n0::/\n",
                        version1_container,
                        {{"cg/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                         {"cg/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                         {"cg/cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n"},
                         {"cg/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(detail::cpu_quota(machine.path()), 2);
}

TEST(Resources, HaveNoLimitWhereNoneIsSet) {
  const Machine machine("0::/a\n", version2,
                        {{"cg/a/cpu.max", "max 100000\n"}, {"cg/a/memory.max", "max\n"}});
  EXPECT_EQ(detail::cpu_quota(machine.path()), unlimited);
  EXPECT_EQ(detail::available_memory(machine.path()), 1'024'000);
  EXPECT_EQ(detail::cpu_quota(Folder().path()), unlimited);
}

TEST(AvailableMemory, CountsAContainersCachedFilesAsFree) {
  const Machine machine("0::/pod/container\n", version2,
                        {{"cg/pod/memory.max", "5000\n"},
                         {"cg/pod/memory.current", "4900\n"},
                         {"cg/pod/memory.stat", "shmem 400\ninactive_file 3000\nactive_file 500\n"},
                         {"cg/pod/container/memory.max", "8000\n"},
                         {"cg/pod/container/memory.current", "100\n"}});
  EXPECT_EQ(detail::available_memory(machine.path()), 3600);
}

TEST(AvailableMemory, SeesAVersion1ParentThatIsNotMounted) {
  const Machine machine(
      "5:memory:/docker/abc\n", version1_container,
      {{"cg/memory/memory.limit_in_bytes", "9223372036854771712\n"},
       {"cg/memory/memory.usage_in_bytes", "3000\n"},
       {"cg/memory/memory.stat",
        "inactive_file 1\nhierarchical_memory_limit 7000\ntotal_inactive_file 1000\n"}});
  EXPECT_EQ(detail::available_memory(machine.path()), 5000);
}

TEST(AvailableMemory, LeavesOutTheAddressSpaceThatIsInUse) {
  rlimit original{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &original), 0);
  const rlimit limit{std::min(original.rlim_max, rlim_t{1} << 60) / 1024 * 1024, original.rlim_max};
  const std::string used = std::to_string(limit.rlim_cur / 1024 - 3);
  const Machine machine("", "", {{"proc/self/status", "VmPeak: 1 kB\nVmSize:\t" + used + " kB\n"}});
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  EXPECT_EQ(detail::available_memory(machine.path()), 3072);
  setrlimit(RLIMIT_AS, &original);
}

TEST(AvailableCores, FollowTheAffinityMask) {
  std::thread([] {
    cpu_set_t one_core{};
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    EXPECT_EQ(detail::available_cores(), 1);
  }).join();
}

TEST(ThreadPool, RethrowsTheFirstRangesExceptionAndCanBeUsedAgain) {
  detail::ThreadPool pool(4);
  for (const Index first_to_throw : {0, 1, 3, 4}) {
    std::atomic<int> calls = 0;
    std::string thrown = "4";
    try {
      pool.divide(4, 1, [&](Index first, Index /*end*/) {
        ++calls;
        if (first >= first_to_throw) throw std::runtime_error(std::to_string(first));
      });
    } catch (const std::runtime_error& error) {
      thrown = error.what();
    }
    EXPECT_EQ(thrown, std::to_string(first_to_throw));
    EXPECT_EQ(calls, 4);
  }
}

TEST(ThreadPool, RunsEveryItemOfAParallelForOnce) {
  std::vector<int> calls(1001);
  detail::parallel_for(std::ssize(calls), 4096, {3}, [&](Index i) { ++calls[i]; });
  EXPECT_THAT(calls, testing::Each(1));
}

}  // namespace
}  // namespace matchstick::test
