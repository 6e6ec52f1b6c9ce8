#include "access/bpf_loader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <memory>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "access/refusals.h"

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "hotline_bpf_start: .incbin \"" HOTLINE_BPF_OBJECT
    "\"\n"
    "hotline_bpf_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char hotline_bpf_start, hotline_bpf_end;

namespace hotline {
namespace {

using BpfObject = std::unique_ptr<bpf_object, decltype(&bpf_object__close)>;

struct NamedFile {
  BpfFiles::Index index;
  const char* name;
};

constexpr auto handed_out_programs = std::to_array<NamedFile>({
    {BpfFiles::program, "on_sample"},
    {BpfFiles::kernel_namer, "name_kernel_address"},
});

// They are loaded only if sleep is sampled.
constexpr auto tracepoint_programs = std::to_array<NamedFile>({
    {BpfFiles::switch_link, "on_switch"},
    {BpfFiles::fork_link, "on_fork"},
});

constexpr auto handed_out_maps = std::to_array<NamedFile>({
    {BpfFiles::ring, "ring"},
    {BpfFiles::dropped, "dropped"},
    {BpfFiles::sleepers, "sleepers"},
    {BpfFiles::interpreters, "interpreters"},
});

bpf_map* map_named(const BpfObject& object, const char* name) {
  return bpf_object__find_map_by_name(object.get(), name);
}

bpf_program* program_named(const BpfObject& object, const char* name) {
  return bpf_object__find_program_by_name(object.get(), name);
}

Result<void> configure(const BpfObject& object, const BpfRequest& request) {
  struct stat pid_namespace{};
  if (::stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    return system_failure("cannot identify the PID namespace");
  }
  const BpfSettings settings{.user = request.user,
                             .pid_namespace = static_cast<uint32_t>(pid_namespace.st_ino),
                             .sleep_period = request.sleep_period,
                             .wakeup_interval = request.wakeup_interval};
  const bool samples_sleep = request.sleep_period != 0;
  if (bpf_map__set_initial_value(map_named(object, ".rodata.settings"), &settings,
                                 sizeof settings) != 0 ||
      bpf_map__set_max_entries(map_named(object, "ring"), request.ring_bytes) != 0 ||
      (!samples_sleep && bpf_map__set_max_entries(map_named(object, "sleepers"), 1) != 0)) {
    return system_failure("cannot configure the BPF program");
  }
  for (const NamedFile& program : tracepoint_programs) {
    bpf_program__set_autoload(program_named(object, program.name), samples_sleep);
  }
  return {};
}

Result<BpfFiles> hand_out(const BpfObject& object) {
  BpfFiles files;
  const auto keep = [&](BpfFiles::Index index, int fd) {
    files.fds[index].reset(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return static_cast<bool>(files.fds[index]);
  };
  bool kept = true;
  for (const auto& [index, name] : handed_out_programs) {
    kept = kept && keep(index, bpf_program__fd(program_named(object, name)));
  }
  for (const auto& [index, name] : handed_out_maps) {
    kept = kept && keep(index, bpf_map__fd(map_named(object, name)));
  }
  if (!kept) return system_failure("cannot keep the BPF program");

  for (const auto& [index, name] : tracepoint_programs) {
    const bpf_program* const program = program_named(object, name);
    if (!bpf_program__autoload(program)) continue;
    const int link = bpf_raw_tracepoint_open(nullptr, bpf_program__fd(program));
    if (link < 0) return failure("cannot attach to the scheduler's tracepoints").caused_by(-link);
    files.fds[index].reset(link);
  }
  return files;
}

}  // namespace

Result<BpfFiles> load_bpf_sampler(const BpfRequest& request) {
  if (!std::has_single_bit(request.ring_bytes) || request.ring_bytes > max_bpf_ring_bytes) {
    return failure("a BPF ring of {} bytes", request.ring_bytes).caused_by(EINVAL);
  }
  utsname system{};
  ::uname(&system);
  if (auto risk = bpf_freeze_risk(system.release, system.version)) return std::move(*risk);

  // Vendors backport features, so only the attempt to load shows whether a kernel has them.
  libbpf_set_print(nullptr);
  const BpfObject object(
      bpf_object__open_mem(&hotline_bpf_start, &hotline_bpf_end - &hotline_bpf_start, nullptr),
      bpf_object__close);
  if (!object) return system_failure("cannot read the BPF program");
  if (const auto configured = configure(object, request); !configured) return configured.error();
  if (const int code = bpf_object__load(object.get()); code != 0) {
    const bool has_btf = ::access("/sys/kernel/btf/vmlinux", F_OK) == 0;
    return explain_bpf_refusal(-code, has_btf, Permissions::current());
  }
  return hand_out(object);
}

}  // namespace hotline
