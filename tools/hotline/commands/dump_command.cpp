#include "report/threads/dump.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/profile_output.h"
#include "tools/hotline/recording/recording_outputs.h"
#include "tools/hotline/recording/thread_dump.h"

namespace hotline {
namespace {

class DumpCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] -p PID[,PID...]\n[OPTIONS] DUMP..."; }

  void declare(CommandLine& line) override {
    options_.declare_pids(line);
    line.option("output,o", "FILE", output_patterns_,
                "save the dump instead of printing it, as a " + output_extensions() +
                    " file; %h is the host");
    line.flag("internals", options_.recorder.internals,
              "keep interpreter, wrapper and dispatcher frames");
    input_.declare(line);
  }

  Result<int> run() override {
    if (options_.pids.empty() == input_.operands.empty()) {
      return usage_failure("dump takes either -p PID or the files of earlier dumps");
    }
    // Whatever the filters remove, this marker must still tell which threads sleep.
    input_.filter.spare = Pattern::compile(std::string(markers::off_cpu)).value();
    std::optional<RecordingOutputs> outputs;
    if (!output_patterns_.empty()) {
      auto planned =
          RecordingOutputs::plan(output_patterns_, options_.pids.empty() ? 0 : options_.pids[0]);
      if (!planned) return planned.error();
      outputs = std::move(*planned);
    }
    const Result<Profile> dump = options_.pids.empty() ? read() : take();
    if (!dump) return dump.error();
    if (!outputs) return print_result(dump_text(*dump, stdout_style()));

    const RecordingOutputs::Outcome outcome = outputs->write(*dump);
    std::ranges::for_each(outcome.notes, print_advice);
    std::ranges::for_each(outcome.errors, print_error);
    return outcome.errors.empty() ? 0 : 1;
  }

 private:
  Result<Profile> take() const {
    auto dump = dump_threads(options_);
    if (!dump) return dump;
    return filtered(*dump, input_.filter);
  }

  Result<Profile> read() const {
    auto loaded = input_.load();
    if (!loaded) return loaded.error();
    if (loaded->profile.metadata.event == dump_event) return std::move(loaded->profile);
    return failure("the input is not a dump")
        .with_fix("Make one with `hotline dump -p PID -o FILE.pb.gz`, or try `hotline report`.");
  }

  RecordOptions options_;
  ProfileInput input_;
  std::vector<std::string> output_patterns_;
};

}  // namespace

std::unique_ptr<Command> make_dump_command() { return std::make_unique<DumpCommand>(); }

}  // namespace hotline
