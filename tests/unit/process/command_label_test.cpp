#include "process/command_label.h"

#include <vector>

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(CommandLabel, IsTheProgramAndItsScriptWithoutOtherArguments) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, ""},
      {{"/usr/bin/python3", "-u", "-X", "importtime", "src/fit.py", "data.csv"}, "python3 fit.py"},
      {{"python", "-m", "dask.worker", "tcp://host.org"}, "python -m dask.worker"},
      {{"python", "-c", "import os.path"}, "python -c"},
      {{"julia", "--project=my.env", "-t", "4", "sim.jl"}, "julia sim.jl"},
      {{"./solver", "--password", "hunter2", "0.5", "me@host.org"}, "solver"},
      {{"worker: --token=abc"}, "worker:"}};
  for (const auto& [arguments, label] : cases) EXPECT_EQ(command_label_of(arguments), label);
}

}  // namespace
}  // namespace hotline
