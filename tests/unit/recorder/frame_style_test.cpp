#include "recorder/naming/frame_style.h"

#include <unistd.h>

#include <gmock/gmock.h>

#include "base/file.h"
#include "recorder/naming/frame_store.h"
#include "recorder/profile_builder.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::Pair;

class TargetInFolder : public testing::Test {
 protected:
  TargetInFolder() {
    root.write("home/me/env/conda-meta/history", "");
    process.uid = ::geteuid();
    process.working_directory = "/home/me";
    process.environment = {{"JULIA_DEPOT_PATH", "/scratch/depot:"}};
    process.files =
        std::make_shared<TargetFiles>(*open_at(AT_FDCWD, root.path(), O_PATH), UniqueFd());
  }

  std::pair<std::string, bool> styled(Language language, std::string file,
                                      std::string binary = "") {
    const Frame frame = FrameStyle(process, shared)
                            .frame_for({.name = "f",
                                        .file = std::move(file),
                                        .module = "m",
                                        .line = 7,
                                        .language = language,
                                        .binary = std::move(binary)});
    return {frame_text(frame), frame.mine};
  }

  // The source that a profile keeps of one line in each of the files, which all show as "shown".
  SourceText collected(const std::vector<std::string>& paths, uint32_t line) const {
    FrameStore frames(true, false);
    ProfileBuilder builder(Timestamp(), std::chrono::seconds(1), false);
    for (const std::string& path : paths) {
      const SharedFrame frame =
          frames.frame_for(process, std::make_shared<const Call>(Call{.file = path}),
                           {.file = "shown", .line = line, .function_line = 1, .path = path});
      builder.add({Timestamp(),
                   std::make_shared<const ObservedThread>(),
                   StackTable().extend(nullptr, frame),
                   {{1, 1}}});
    }
    return std::move(builder).finish().sources["shown"];
  }

  ScratchDirectory root;
  Process process;
  SharedStyle shared;
};

TEST_F(TargetInFolder, TheUsersFilesAreRelativeToTheWorkingDirectory) {
  EXPECT_THAT(styled(Language::Python, "/home/me/src/../fit.py"), Pair("f (fit.py:7)", true));
  EXPECT_THAT(styled(Language::Python, "/home/meg/fit.py"), Pair("f (/home/meg/fit.py:7)", true));
}

TEST_F(TargetInFolder, TheUsersFoldersMayBeNamedLikeALibrarys) {
  EXPECT_THAT(styled(Language::Python, "/home/me/julia/model.py"),
              Pair("f (julia/model.py:7)", true));
  EXPECT_THAT(styled(Language::Julia, "/home/me/julia/model.jl"),
              Pair("f (./julia/model.jl:7)", true));
  EXPECT_THAT(styled(Language::Python, "/home/me/stdlib/model.py"),
              Pair("f (./stdlib/model.py:7)", true));
}

TEST_F(TargetInFolder, AFileKeepsItsNameInAProcessThatWorksElsewhere) {
  EXPECT_EQ(styled(Language::Python, "/home/me/src/fit.py").first, "f (src/fit.py:7)");
  for (const char* folder : {"/home/me/src", "/home/me/runs/a", "/"}) {
    process.working_directory = folder;
    EXPECT_EQ(styled(Language::Python, "/home/me//src/fit.py").first, "f (src/fit.py:7)");
  }
}

TEST_F(TargetInFolder, AnOverrideShowsTheLinesOfAnInstalledBinary) {
  shared.overrides.add("/apps/solver", true);
  EXPECT_THAT(styled(Language::Native, "/home/me/x.c", "/apps/solver/bin/solver"),
              Pair("f (x.c:7)", true));
}

TEST_F(TargetInFolder, InstalledCodeIsNotMineEvenUnderTheWorkingDirectory) {
  EXPECT_THAT(styled(Language::Python, "/home/me/env/lib/python3.13/site-packages/a/b.py"),
              Pair("f (site-packages/a/b.py:7)", false));
  EXPECT_THAT(styled(Language::Python, "/usr/lib/python3/dist-packages/a.py"),
              Pair("f (site-packages/a.py:7)", false));
  EXPECT_THAT(styled(Language::Python, "/opt/lib/python3.14t/json/x.py"),
              Pair("f (stdlib/json/x.py:7)", false));
  EXPECT_THAT(styled(Language::Python, "/home/me/env/bin/tool"), Pair("f (env/bin/tool:7)", false));
  EXPECT_THAT(styled(Language::Python, "<frozen os>"), Pair("f (<frozen os>:7)", false));
}

TEST_F(TargetInFolder, AHomeWithAPackageManagersFolderIsNoInstallation) {
  root.write("home/me/.spack/compilers.yaml", "");
  root.write("home/me/spack/x/.spack/spec.json", "");
  root.write("home/me/easybuild/software/y/easybuild/reprod/y.eb", "");
  EXPECT_TRUE(styled(Language::Python, "/home/me/fit.py").second);
  EXPECT_FALSE(styled(Language::Python, "/home/me/spack/x/bin/tool").second);
  EXPECT_FALSE(styled(Language::Python, "/home/me/easybuild/software/y/bin/tool").second);
}

TEST_F(TargetInFolder, NativeLibrariesShowTheirModuleThoughTheyHaveLines) {
  EXPECT_THAT(styled(Language::Native, "/build/x.c", "/home/me/env/lib/libx.so"),
              Pair("f (m)", false));
  EXPECT_THAT(styled(Language::Native, "/home/me/x.c", "/home/me/app"), Pair("f (x.c:7)", true));
  EXPECT_THAT(styled(Language::Native, "/usr/include/v.h", "/home/me/app"),
              Pair("f (/usr/include/v.h:7)", false));
}

TEST_F(TargetInFolder, JuliaPackagesUnderDevelopmentAreMine) {
  root.write("home/me/.julia/dev/A/a.jl", "");
  EXPECT_THAT(styled(Language::Julia, "/scratch/depot/packages/A/a.jl"),
              Pair("f (julia/packages/A/a.jl:7)", false));
  EXPECT_THAT(
      styled(Language::Julia, "/home/me/.julia/dev/A/a.jl", "/home/me/.julia/compiled/A.so"),
      Pair("f (.julia/dev/A/a.jl:7)", true));
}

TEST_F(TargetInFolder, SourceIsTheLineItsNeighboursAndTheFunctionsFirst) {
  root.write("a.py", "\xEF\xBB\xBFone\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7");
  EXPECT_THAT(collected({"/a.py"}, 6),
              ElementsAre(Pair(1, "one"), Pair(4, "4"), Pair(5, "5"), Pair(6, "6"), Pair(7, "7")));
}

TEST_F(TargetInFolder, SourceIsKeptForCopiesOfAFileButNotForNamesakes) {
  root.write("a/fit.py", "same");
  root.write("b/fit.py", "same");
  root.write("c/fit.py", "same\n\n\n\nbut for a line that is not copied");
  EXPECT_THAT(collected({"/a/fit.py", "/b/fit.py"}, 1), ElementsAre(Pair(1, "same")));
  EXPECT_THAT(collected({"/a/fit.py", "/c/fit.py", "/b/fit.py"}, 1), ElementsAre());
}

TEST_F(TargetInFolder, SourceThatTheTargetCannotReadIsNotRead) {
  std::filesystem::permissions(root.write("secret", "key"), std::filesystem::perms::owner_read);
  EXPECT_EQ(collected({"/secret"}, 1).size(), 1U);
  ++process.uid;
  EXPECT_THAT(collected({"/secret"}, 1), ElementsAre());
}

TEST_F(TargetInFolder, SourceHasItsLimits) {
  root.write("long", std::string(1000, 'x'));
  root.write("huge", std::string((4 << 20) + 1, '\n'));
  EXPECT_EQ(collected({"/long"}, 1)[1].size(), 400U);
  EXPECT_THAT(collected({"/huge"}, 1), ElementsAre());
}

}  // namespace
}  // namespace hotline
