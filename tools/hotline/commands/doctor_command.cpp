#include <linux/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "access/direct_access.h"
#include "access/process_status.h"
#include "access/refusals.h"
#include "base/atomic_file.h"
#include "base/text.h"
#include "report/text_style.h"
#include "sampling/backend/kernel_symbols.h"
#include "sampling/counters/machine.h"
#include "sampling/counters/resource_limits.h"
#include "sampling/sampler_names.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/recording/daemon_recorder.h"
#include "tools/hotline/recording/record_summary.h"
#include "tools/hotline/recording/recording_session.h"

namespace hotline {
namespace {

// Long enough for runtimes to be recognised, and for some hundred samples.
constexpr Duration trial_length = std::chrono::milliseconds(500);
constexpr uint32_t trial_frequency = 499;

// One line for each thing that was tried, with its fix below.
class Findings {
 public:
  void works(std::string_view topic, std::string_view text) {
    add("ok", Tone::Good, topic, {std::string(text)});
  }
  void limited(std::string_view topic, const Advice& advice) {
    add("note", Tone::Warm, topic, advice);
  }
  void limited(std::string_view topic, const Error& error) {
    limited(topic, Advice{error.cause, error.fix});
  }
  void fails(std::string_view topic, const Error& error) {
    add("FAIL", Tone::Hot, topic, {error.cause, error.fix});
    has_failure_ = true;
  }

  const std::string& text() const { return text_; }
  bool has_said(const Advice& advice) const { return contains(text_, printable(advice.problem)); }
  bool has_failure() const { return has_failure_; }

 private:
  void add(std::string_view verdict, Tone tone, std::string_view topic, const Advice& advice) {
    text_ += fmt::format("{}{:<15}{}\n", style_.paint(tone, fmt::format("{:<6}", verdict)), topic,
                         printable(advice.problem));
    for (const std::string_view line : split(advice.fix, '\n')) {
      if (!line.empty()) text_ += fmt::format("{:<21}{}\n", "", printable(line));
    }
  }

  TextStyle style_ = stdout_style();
  std::string text_;
  bool has_failure_ = false;
};

void check_kernel_frames(Access& access, const SamplerSetup& setup, Findings& findings) {
  if (!setup.sees_kernel) {
    findings.limited(
        "kernel frames",
        Advice{"time in the kernel is shown as [kernel], without its functions",
               "An administrator can change that with `sysctl kernel.perf_event_paranoid=1`."});
  } else if (setup.kind != SamplerKind::Bpf && KernelSymbols::load(access).empty()) {
    findings.limited(
        "kernel frames",
        Advice{"they have no names, as the kernel hides its addresses",
               "Run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`."});
  } else {
    findings.works("kernel frames", "sampled and named");
  }
}

void check_attaching(Findings& findings) {
  const Permissions permissions = Permissions::current();
  const bool may_trace = permissions.has_capability(CAP_SYS_PTRACE);
  if (const auto refusal = yama_refusal(permissions, "a process that hotline did not start")) {
    findings.limited("attaching", *refusal);
  } else {
    findings.works("attaching", may_trace ? "to any process" : "to your own processes");
  }
}

// Has the daemon record this process until a sample arrives, which takes all that a worker needs.
Result<SamplerSetup> try_recording_through_daemon() {
  auto daemon = control::Client::connect(control::socket_path());
  if (!daemon) return daemon.error();
  const auto started =
      start_daemon_recorder(std::move(*daemon), {.sampler = {.frequency = trial_frequency}});
  if (!started) return started.error();
  Recorder& recorder = **started;
  if (const auto attached = recorder.attach(::getpid()); !attached) return attached.error();

  constexpr int most_rounds = 100;
  for (int round = 0; round < most_rounds; ++round) {
    const Duration end = thread_cpu_time() + std::chrono::milliseconds(10);
    while (thread_cpu_time() < end) continue;
    recorder.run_for({});
    if (recorder.progress().samples > 0) return recorder.setup();
  }
  return failure("it got no sample of a busy process")
      .with_fix("`journalctl -u hotlined` may say why.");
}

void check_daemon(const Result<SamplerSetup>& trial, Findings& findings) {
  constexpr std::string_view topic = "hotlined";
  auto daemon = control::Client::connect(control::socket_path());
  if (!daemon && daemon.error().system_code == ENOENT) {
    return findings.limited(topic,
                            Advice{"it is not running, so only what you record is profiled"});
  }
  const auto status = daemon ? daemon->ask<control::Status>(control::GetStatus{}) : daemon.error();
  if (!status) return findings.limited(topic, status.error());

  findings.works(topic,
                 fmt::format("samples at {} Hz into {}", status->frequency, status->output_dir));
  if (trial) {
    findings.works(topic, fmt::format("records in your place where the kernel refuses you: {}, "
                                      "with the {} sampler",
                                      trial->event, name_of(trial->kind)));
  } else {
    findings.limited(topic, trial.error().within("it cannot record for you"));
  }
  const std::string folder = fmt::format("{}/{}", status->output_dir, ::geteuid());
  if (::access(folder.c_str(), R_OK | X_OK) != 0 && errno != ENOENT) {
    findings.limited(topic, system_failure("cannot read your profiles in {}", folder)
                                .with_fix("It needs a file system with access control lists."));
  }
  for (const control::UserStatus& user : status->users) {
    if (user.uid != ::geteuid()) continue;
    for (const Advice& advice : user.advice) findings.limited(topic, advice);
  }
}

void check_machine(bool daemon_records, Findings& findings) {
  DirectAccess access;
  utsname system{};
  ::uname(&system);
  const Machine machine = Machine::read();
  findings.works("system", fmt::format("Linux {} on {}, {}", std::string_view(system.release),
                                       std::string_view(system.machine),
                                       counted(static_cast<double>(machine.cpus.size()), "CPU")));

  const auto sampler = start_sampler(access, {.kind = SamplerKind::Perf});
  if (!sampler) {
    if (daemon_records) {
      findings.limited("sampling", sampler.error());
    } else {
      findings.fails("sampling", sampler.error());
    }
    return;
  }
  const SamplerSetup setup = (*sampler)->setup();
  findings.works("sampling", fmt::format("{}, at up to {} Hz", setup.event,
                                         with_commas(machine.max_frequency)));
  for (const Advice& advice : setup.fallbacks) findings.limited("sampling", advice);
  for (const Advice& advice : setup.advice) findings.limited("sampling", advice);
  const auto bpf = start_sampler(access, {.kind = SamplerKind::Bpf});
  check_kernel_frames(access, bpf ? (*bpf)->setup() : setup, findings);
  if (bpf) {
    findings.works("BPF sampler", "loads: whole stacks, and Python frames at the very instant");
  } else {
    findings.limited("BPF sampler", bpf.error());
  }
  check_attaching(findings);
  findings.works("limits", describe_resource_limits());
}

// Records the process briefly, which is the only way to learn what its runtimes do not expose.
void check_process(pid_t pid, Findings& findings) {
  const std::string topic = fmt::format("PID {}", pid);
  RecordOptions options;
  options.pids = {pid};
  options.recorder.sampler.frequency = trial_frequency;
  options.recorder.keep_source = false;
  const auto attached = attach_recorder(options);
  if (!attached) {
    findings.fails(topic, attached.error());
    return;
  }
  Recorder& recorder = **attached;
  const size_t threads = threads_of(pid).size();
  const bool samples_cgroup = recorder.setup().samples_cgroup;
  const Timestamp end = Clock::now() + trial_length;
  while (Clock::now() < end) recorder.run_for(end - Clock::now());
  recorder.finish();

  const Profile profile = recorder.take_profile();
  const Quality& quality = profile.metadata.quality;
  findings.works(topic,
                 fmt::format("{}; {} in {} s, of which {} truncated and {} unnamed",
                             counted(static_cast<double>(threads), "thread"),
                             counted(profile.total().samples, "sample"), seconds_in(trial_length),
                             quality.truncated_samples, quality.unnamed_samples));
  if (samples_cgroup) {
    findings.works(topic, "it has a cgroup to itself, so even its shortest threads count");
  }
  for (const Advice& advice : recorder.advice()) {
    if (!findings.has_said(advice)) findings.limited(topic, advice);
  }
  for (const Advice& advice : advice_on_stacks(gaps_in(profile))) {
    findings.limited(topic, advice);
  }
}

class DoctorCommand final : public Command {
 public:
  std::string_view usage() const override { return "[-p PID]"; }

  void declare(CommandLine& line) override {
    line.option("pid,p", "PID", parsed_into(pid_, parse_pid),
                "also record this process for half a second, and say what its profile would lack");
  }

  Result<int> run() override {
    Findings findings;
    const Result<SamplerSetup> trial = try_recording_through_daemon();
    check_machine(trial.has_value(), findings);
    check_daemon(trial, findings);
    if (pid_) check_process(*pid_, findings);
    if (const auto written = write_output("-", findings.text()); !written) return written.error();
    return findings.has_failure() ? 1 : 0;
  }

 private:
  std::optional<pid_t> pid_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hotline
