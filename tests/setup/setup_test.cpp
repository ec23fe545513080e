// These tests run the CMake code and the scripts with stand-ins for the machine's programs.

#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <utility>

#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Not;

struct Toolkit {
  std::string version = "13.0";
  std::string architectures = "75 80 86 87 89 90 100 110 103 120 121";
  std::string compile = "true";  ///< The stand-in runs this command in place of a compilation.
};

const Toolkit cuda_12_4{"12.4", "50 52 53 60 61 62 70 72 75 80 86 87 89 90"};

class SettingUp : public testing::Test {
 protected:
  void stand_in(const std::string& program, const std::string& script) const {
    fs::permissions(folder_.write(program, "#!/bin/sh\n" + script + "\n"), fs::perms::owner_all);
  }

  void gpus(const std::string& lines, const std::string& driver = "13.0") const {
    stand_in("nvidia-smi",
             fmt::format("if [ $# = 0 ]; then echo '| Driver Version: 1.2  CUDA Version: {} |'\n"
                         "else printf '{}'; fi",
                         driver, lines));
  }

  void toolkit(const Toolkit& nvcc) const {
    stand_in("nvcc", fmt::format("case $1 in --version) echo 'Cuda tools, release {}, V1';;\n"
                                 "--list-gpu-code) printf 'sm_%s\\n' {};;\n*) {};; esac",
                                 nvcc.version, nvcc.architectures, nvcc.compile));
  }

  /// Runs a command that finds the stand-ins first, and the repository in $top.
  Outcome shell(const std::string& command) const {
    return run(folder_, fmt::format("unset CUDAARCHS CUDACXX; PATH=$PWD:$PATH top='{}'\n{}",
                                    fs::current_path().string(), command));
  }

  std::string output_of(const std::string& command) const {
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, 0) << outcome.error;
    return outcome.out;
  }

  std::string choice(const Toolkit& nvcc = {}) const {
    toolkit(nvcc);
    return output_of("cmake -P \"$top/tests/setup/choose_cuda.cmake\"");
  }

  std::string configure(const std::string& options) const {
    return output_of("cmake -S \"$top\" -B build -G Ninja " + options);
  }

  const Folder& folder() const { return folder_; }

 private:
  Folder folder_;
};

TEST_F(SettingUp, CompilesForEveryCardThatNvccKnows) {
  for (const auto& [cards, expected] : {std::pair{"7.5\\n", "[75-real]"},
                                        {"8.6\\n", "[86-real]"},
                                        {"9.0\\n9.0\\n", "[90a-real]"},
                                        {"10.3\\n", "[103-real]"},
                                        {"12.0\\n9.0\\n8.9\\n", "[89-real;90a-real;120-real]"}}) {
    gpus(cards);
    EXPECT_THAT(choice(), HasSubstr(expected));
  }
}

TEST_F(SettingUp, GivesPtxToACardThatNvccDoesNotKnowYet) {
  gpus("13.0\\n10.7\\n", "13.4");
  EXPECT_THAT(choice(), HasSubstr("[103-virtual;121-virtual]"));
  EXPECT_THAT(choice(cuda_12_4), HasSubstr("[90-virtual]"));
  EXPECT_THAT(choice({.version = "13.5"}), HasSubstr("CPU: CUDA 13.5 has only PTX for sm_107"));
}

TEST_F(SettingUp, LeavesOutACardThatIsTooOld) {
  gpus("6.1\\n");
  EXPECT_THAT(choice(), HasSubstr("CPU: CUDA 13.0 has dropped sm_61"));
  EXPECT_THAT(choice(cuda_12_4), HasSubstr("CPU: sm_61 is older than"));
  gpus("6.1\\n8.6\\n");
  EXPECT_THAT(choice(), AllOf(HasSubstr("has dropped sm_61"), HasSubstr("[86-real]")));
}

TEST_F(SettingUp, NeedsADriverOfTheToolkitsMajorVersion) {
  gpus("8.6\\n", "12.2");
  EXPECT_THAT(choice(), HasSubstr("CPU: the driver runs CUDA up to 12.2"));
  EXPECT_THAT(choice(cuda_12_4), HasSubstr("[86-real]"));
}

TEST_F(SettingUp, ReadsOnlyTheCardsFromAnOddNvidiaSmi) {
  gpus(
      R"(WARNING: infoROM is corrupted at gpu 0000:3B:00.0\n[N/A]\n 8.0 \r\n[Unknown; Error\n8.9)");
  EXPECT_THAT(choice(), HasSubstr("[80-real;89-real]"));
  for (const char* script : {"echo 'NVML library version: 550.1'; exit 18", "kill -9 $$", "true"}) {
    stand_in("nvidia-smi", script);
    EXPECT_THAT(choice(), AllOf(HasSubstr("shows no GPU"), HasSubstr("[90a-real]"))) << script;
  }
}

TEST_F(SettingUp, BuildsForTheCpuIfNvccCannotBeUsed) {
  gpus("8.6\\n");
  EXPECT_THAT(choice({.version = "11.8"}), HasSubstr("CPU: nvcc is CUDA 11.8"));
  EXPECT_THAT(choice({.version = ""}), HasSubstr("CPU: nvcc doesn't run"));
  EXPECT_THAT(choice({.compile = "echo 'unsupported GNU version' >&2; exit 1"}),
              AllOf(HasSubstr("CPU: nvcc can't build"), HasSubstr("unsupported GNU version")));
}

TEST_F(SettingUp, FollowsAChangeOfCardUnlessTheUserHasChosen) {
  if (shell("nvcc --version").status != 0) GTEST_SKIP() << "nvcc is not on PATH";
  // Version 1.0.0 could leave this entry in the cache.
  folder().write("old.cmake",
                 R"(set(CMAKE_CUDA_ARCHITECTURES -real CACHE STRING "The GPUs to compile for"))");
  gpus("8.6\\n", "99.0");
  EXPECT_THAT(configure("-C old.cmake"), HasSubstr("and for sm_86\n"));
  gpus("8.9\\n7.5\\n", "99.0");
  EXPECT_THAT(configure(""), HasSubstr("and for sm_75, sm_89\n"));
  EXPECT_THAT(configure("-DCMAKE_CUDA_ARCHITECTURES=80-virtual"), HasSubstr("sm_80 and later"));
}

TEST_F(SettingUp, SurvivesAnIncompleteMpiAndAStaleCache) {
  // Like the wrapper in openmpi-bin, this one names a folder that only libopenmpi-dev has.
  stand_in("mpicxx",
           "case $1 in -showme:compile) echo -I/no/such/folder;; -showme*) ;;\n"
           "*) exec c++ -nostdinc \"$@\";; esac");
  EXPECT_THAT(configure("-DMATCHSTICK_CUDA=OFF -DMATCHSTICK_libutf8proc:FILEPATH=/removed/lib.so "
                        "-DMPI_CXX_COMPILER_INCLUDE_DIRS=/no/such/folder"),
              HasSubstr("building without MPI"));
  EXPECT_THAT(folder().read("build/CMakeCache.txt"),
              AllOf(Not(HasSubstr("/removed")), Not(HasSubstr("/no/such"))));
}

TEST_F(SettingUp, WaitsForAptsLocksButNotForOtherErrors) {
  stand_in("id", "echo 0");
  stand_in("apt-get",
           "echo $2 >>calls\n"
           "[ -e $2 ] || { touch $2; echo 'E: Could not get lock' >&2; exit 100; }\n"
           "echo 'E: Unable to locate package' >&2; exit 100");
  const Outcome outcome =
      shell("bash -ec \"source '$top/scripts/packages.sh'; install_missing x\"");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.error, AllOf(HasSubstr("Waiting for apt"), HasSubstr("Unable to locate")));
  EXPECT_EQ(folder().read("calls"), "update\nupdate\ninstall\ninstall\n");
}

TEST_F(SettingUp, TheStructureCheckNamesEachIncludeThatGoesTheWrongWay) {
  output_of(
      "mkdir -p scripts kernels/src layers/src core/src/table apps\n"
      "cp \"$top/scripts/check-structure.sh\" scripts");
  folder().write("core/src/table/good.cpp",
                 "#include \"core/src/support/files.hpp\"\n"
                 "#include \"kernels/internal/errors.hpp\"\n");
  folder().write("core/src/trainer.cpp", "#include \"core/src/report/report.hpp\"\n");
  output_of("scripts/check-structure.sh");
  for (const auto& [file, included] :
       {std::pair{"core/src/table/a.hpp", "\"core/src/model/x.hpp\""},
        {"core/src/table/a.hpp", "\"../model/x.hpp\""},
        {"apps/a.cpp", "\"core/src/table/csv.hpp\""},
        {"layers/src/a.cpp", "\"core/internal/x.hpp\""},
        {"kernels/src/a.cu", "<matchstick/layers/layer.hpp>"}}) {
    const std::string path = folder().write(file, fmt::format("\n#include {}\n", included));
    const Outcome outcome = shell("scripts/check-structure.sh");
    EXPECT_EQ(outcome.status, 1) << included;
    EXPECT_THAT(outcome.out, HasSubstr(fmt::format("{}:2: ", file)));
    fs::remove(path);
  }
}

}  // namespace
}  // namespace matchstick::test
