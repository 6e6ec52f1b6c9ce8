#include "tests/probes/stopped_process.h"

#include <utility>

namespace hotline {

StoppedProcess::StoppedProcess(pid_t pid) : process_{.pid = pid} {
  ProcessFiles files = access_.open_process(pid).value();
  proc_ = ProcDirectory(std::move(files.proc));
  proc_.describe(process_);
  process_.memory = TargetMemory(std::move(files.memory));
  process_.files =
      std::make_shared<const TargetFiles>(std::move(files.root), std::move(files.mount_namespace));
}

const Process& StoppedProcess::refresh() {
  for (const Mapping& mapping : proc_.code_mappings()) {
    const auto known = process_.code.mappings().find(mapping.range.start);
    if (known != process_.code.mappings().end() && known->second.range == mapping.range) continue;
    const CodeRegion region = images_.code_of(process_, proc_, mapping).region;
    process_.code.add(region);
    jit_.mapped(process_, region);
  }
  jit_.catch_up(process_);
  return process_;
}

std::vector<std::byte> StoppedProcess::stack_from(Address sp) const {
  std::vector<std::byte> stack(size_t{1} << 20);
  stack.resize(process_.memory.read_some(sp, stack));
  return stack;
}

}  // namespace hotline
