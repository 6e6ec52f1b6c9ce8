#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "access/task_stat.h"
#include "base/file.h"
#include "code/announced_image.h"
#include "process/job_labels.h"
#include "process/proc_directory.h"
#include "process/proc_text.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::HasSubstr;

constexpr std::string_view sample_maps =
    "400000-401000 r--p 00000000 fe:01 77                  /bin/a\n"
    "401000-402000 r-xp 00001000 fe:01 77                  /my dir/a (deleted)\n"
    "7f0000-7f1000 rwxp 00000000 00:00 0 \n";

TEST(ProcText, FindsTheExecutableMappings) {
  const std::vector<Mapping> mappings = parse_code_mappings(sample_maps);
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(mappings[0].range, (AddressRange{Address(0x401000), Address(0x402000)}));
  EXPECT_EQ(mappings[0].offset, FileOffset(0x1000));
  EXPECT_EQ(mappings[0].inode, 77U);
  EXPECT_EQ(mappings[0].path, "/my dir/a (deleted)");
  EXPECT_EQ(mappings[1].path, "");
}

TEST(ProcText, ADamagedLineCostsOnlyItself) {
  std::mt19937 random(7);
  for (int round = 0; round < 2000; ++round) {
    std::string maps(sample_maps);
    maps[random() % maps.find('\n')] = static_cast<char>(random());
    const std::vector<Mapping> mappings = parse_code_mappings(maps);
    ASSERT_GE(mappings.size(), 2U);
    EXPECT_EQ(mappings[mappings.size() - 2].path, "/my dir/a (deleted)");
  }
}

TEST(ProcDirectory, DescribesAProcessInTheMiddleOfItsExec) {
  for (int round = 0; round < 50; ++round) {
    std::array<int, 2> closed_by_exec{};
    ASSERT_EQ(::pipe2(closed_by_exec.data(), O_CLOEXEC), 0);
    const UniqueFd begun(closed_by_exec[0]);
    const pid_t child = ::fork();
    const std::array<const char*, 2> environment{"PMIX_RANK=3", nullptr};
    if (child == 0) ::_exit(::execle("/bin/sleep", "sleep", "60", nullptr, environment.data()));
    ::close(closed_by_exec[1]);
    const ProcDirectory proc(open_at(AT_FDCWD, fmt::format("/proc/{}", child), O_PATH).value());
    EXPECT_TRUE(read_all(begun.get()));
    Process process;
    proc.describe(process);
    EXPECT_EQ(process.variable("PMIX_RANK"), "3");
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
  }
}

// The replay tests rely on the kernel to behave as it does here.
TEST(ProcDirectory, ShowsAnotherProgramFromAnExecUntilTheExit) {
  std::array<int, 2> closed_by_exec{};
  ASSERT_EQ(::pipe2(closed_by_exec.data(), O_CLOEXEC), 0);
  const UniqueFd begun(closed_by_exec[0]);
  const pid_t child = ::fork();
  if (child == 0) {
    ::raise(SIGSTOP);
    ::_exit(::execl("/bin/sleep", "sleep", "60", nullptr));
  }
  ::close(closed_by_exec[1]);
  ::waitpid(child, nullptr, WUNTRACED);
  ProcessFiles files = DirectAccess().open_process(child).value();
  const ProcDirectory proc(std::move(files.proc));
  Process process{.memory = TargetMemory(std::move(files.memory))};
  EXPECT_FALSE(proc.shows_another_program(process));

  ::kill(child, SIGCONT);
  EXPECT_TRUE(read_all(begun.get()));
  proc.describe(process);  // Waits for the end of the exec().
  EXPECT_TRUE(proc.shows_another_program(process));
  EXPECT_FALSE(has_exited(files.stat));

  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  EXPECT_FALSE(proc.shows_another_program(process));
  EXPECT_TRUE(has_exited(files.stat));
}

TEST(ProcDirectory, AProcessHasExitedOnceItsLastThreadHas) {
  const pid_t child = ::fork();
  if (child == 0) {
    std::thread(::pause).detach();
    ::syscall(SYS_exit, 0);
  }
  while (!read_task_stat(child).value().exited) std::this_thread::yield();
  const ProcessFiles files = DirectAccess().open_process(child).value();
  EXPECT_FALSE(has_exited(files.stat));

  ::kill(child, SIGKILL);
  siginfo_t ended{};
  ::waitid(P_PID, child, &ended, WEXITED | WNOWAIT);
  EXPECT_TRUE(has_exited(files.stat)) << "though it is still a zombie";
  ::waitpid(child, nullptr, 0);
}

TEST(JobLabels, OnlySafeValuesCount) {
  Process process;
  process.environment = {{"SLURM_JOB_ID", "../../etc"},
                         {"PBS_JOBID", "12.head-1"},
                         {"OMPI_COMM_WORLD_RANK", std::string(65, '1')},
                         {"PMIX_RANK", ".."},
                         {"SLURM_PROCID", "3"}};
  EXPECT_EQ(job_labels_of(process).job, "12.head-1");
  EXPECT_EQ(job_labels_of(process).rank, "3");
}

JobLabels labels_in(decltype(Process::environment) environment) {
  return job_labels_of({.environment = std::move(environment)});
}

TEST(JobLabels, EachSchedulerNamesItsJobsAndArrays) {
  const std::vector<std::pair<decltype(Process::environment), std::string>> cases = {
      {{{"PBS_JOBID", "12[3].head"}}, "12_3.head"},
      {{{"LSB_JOBID", "12"}, {"LSB_JOBINDEX", "0"}}, "12"},
      {{{"LSB_JOBID", "12"}, {"LSB_JOBINDEX", "3"}}, "12_3"},
      {{{"JOB_ID", "12"}, {"SGE_TASK_ID", "undefined"}}, "12"},
      {{{"JOB_ID", "12"}, {"SGE_TASK_ID", "3"}}, "12_3"},
      {{{"JOB_ID", "12"}, {"USER", "alice"}}, ""},
      {{{"LSB_JOBINDEX", "3"}}, ""},
      {{{"FLUX_JOB_ID", "ƒ3ETx"}}, "f3ETx"},
      {{{"FLUX_ENCLOSING_ID", "fD2e"}, {"FLUX_JOB_ID", "f3ETx"}}, "fD2e"},
      {{{"FLUX_JOB_ID_PATH", "/ƒTop/ƒD2e/ƒ3ETx"}, {"FLUX_ENCLOSING_ID", "ƒD2e"}}, "fTop"},
      {{{"FLUX_JOB_ID", "ƒ/../x"}}, ""},
      {{{"SLURM_JOB_ID", "7"}, {"FLUX_JOB_ID", "ƒ3ETx"}}, "7"},
  };
  for (const auto& [environment, job] : cases) {
    EXPECT_EQ(labels_in(environment).job, job);
    EXPECT_EQ(labels_in(environment).job_id, job);
  }
  EXPECT_EQ(labels_in({{"SLURM_PROCID", "0"}, {"FLUX_TASK_RANK", "5"}}).rank, "5");
}

TEST(JobLabels, ATaskOfASlurmArrayKeepsItsOwnIdForFiles) {
  const JobLabels labels = labels_in(
      {{"SLURM_JOB_ID", "104"}, {"SLURM_ARRAY_JOB_ID", "100"}, {"SLURM_ARRAY_TASK_ID", "0"}});
  EXPECT_EQ(labels.job, "100_0");
  EXPECT_EQ(labels.job_id, "104");
}

TEST(AddressSpace, ANewMappingSplitsAnOldOne) {
  AddressSpace space;
  space.add({.range = {Address(0x1000), Address(0x4000)},
             .image_start = ImageAddress(0x100),
             .path = "old"});
  space.add({.range = {Address(0x2000), Address(0x3000)}, .path = "new"});
  EXPECT_EQ(space.find(Address(0x1fff))->path, "old");
  EXPECT_EQ(space.find(Address(0x2000))->path, "new");
  EXPECT_EQ(space.find(Address(0x3000))->to_image(Address(0x3000)), ImageAddress(0x2100));
  EXPECT_EQ(space.find(Address(0x4000)), nullptr);
}

TEST(AddressSpace, HasANewVersionAfterEachChange) {
  const AddressRange range{Address(0x1000), Address(0x2000)};
  const auto image = std::make_shared<AnnouncedImage>("f", ImageRange(), "jit");
  const Timestamp rebuilt = Clock::now();
  AddressSpace space;
  uint64_t seen = space.version();
  const auto has_changed = [&] { return std::exchange(seen, space.version()) != space.version(); };

  space.add_from(rebuilt, {.range = range, .image = image}, FileOffset());
  EXPECT_TRUE(has_changed());
  space.advance_to(rebuilt - Duration(1));
  EXPECT_FALSE(has_changed());
  space.advance_to(rebuilt);
  EXPECT_TRUE(has_changed());
  space.add({.range = range, .origin = CodeRegion::Origin::Jit, .image = image});
  EXPECT_TRUE(has_changed());
  space.remove_jit_code(range, *image);
  EXPECT_TRUE(has_changed());
}

TEST(TargetFiles, LinksStayInsideTheRootAndAFifoIsRefused) {
  const ScratchDirectory root;
  root.write("etc/passwd", "the target's");
  std::filesystem::create_symlink("/../etc/passwd", root / "link");
  ::mkfifo((root / "fifo").c_str(), 0600);
  const TargetFiles files(*open_at(AT_FDCWD, root.path(), O_PATH), {});

  EXPECT_EQ(*files.read("/link", 100), "the target's");
  EXPECT_THAT(files.open("/link", TargetFiles::Links::Refuse).error().cause,
              HasSubstr("symbolic link"));
  EXPECT_THAT(files.open("/fifo").error().cause, HasSubstr("not a regular file"));
  EXPECT_EQ(files.read("/link", 3).error().system_code, EFBIG);
}

TEST(TargetFiles, ResolvesPathsAsTheTargetsKernelWould) {
  const ScratchDirectory root;
  root.write("opt/v2/lib/a", "right");
  root.write("opt/v2/b", "beside");
  std::filesystem::create_symlink("/opt/v2/lib", root / "absolute");
  std::filesystem::create_symlink("v2/./lib/", root / "opt/relative");
  std::filesystem::create_symlink("loop", root / "loop");
  const TargetFiles files(*open_at(AT_FDCWD, root.path(), O_PATH), {});

  for (const char* path : {"/absolute/a", "opt//relative/a", "/../../opt/v2/lib/../lib/a"}) {
    EXPECT_EQ(files.read(path, 100).value_or(""), "right") << path;
  }
  EXPECT_EQ(files.read("/absolute/../b", 100).value_or(""), "beside");
  EXPECT_TRUE(files.open("/absolute/a", TargetFiles::Links::Refuse));
  EXPECT_TRUE(files.exists("/absolute/") && files.exists("/"));
  EXPECT_EQ(files.open("/loop").error().system_code, ELOOP);
  EXPECT_EQ(files.open("/opt/v2/b/").error().system_code, ENOTDIR);
  EXPECT_EQ(files.open("/opt/v2/b/../b").error().system_code, ENOTDIR);
  EXPECT_EQ(files.open("").error().system_code, ENOENT);
}

}  // namespace
}  // namespace hotline
