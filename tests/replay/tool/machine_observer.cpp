#include "tests/replay/tool/machine_observer.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <ranges>
#include <thread>

#include "access/process_status.h"
#include "base/file.h"
#include "base/memory_map.h"
#include "base/text.h"
#include "process/host.h"
#include "process/proc_text.h"

namespace hotline {
namespace {

namespace fs = std::filesystem;

void add_pages(std::set<uint64_t>& pages, AddressRange range) {
  for (uint64_t page = range.start.value() & ~(page_size() - 1); page < range.end.value();
       page += page_size()) {
    pages.insert(page);
  }
}

// A code object, the start of what it points at (its name, file and line table), and the name of
// its type.
void add_pages_of_code(std::set<uint64_t>& pages, const TargetMemory& memory, Address code) {
  using Fields = std::array<Address, 24>;
  constexpr size_t type_field = 1;
  constexpr size_t name_field_of_type = 3;
  constexpr size_t object_size = 512;
  const auto fields_of = [&](Address object) {
    return memory.read<Fields>(object).value_or(Fields{});
  };
  const auto add_object = [&](Address object) {
    if (memory.read<char>(object)) add_pages(pages, {object, object + object_size});
  };
  add_pages(pages, {code, code + 4 * object_size});
  std::ranges::for_each(fields_of(code), add_object);
  add_object(fields_of(fields_of(code)[type_field])[name_field_of_type]);
}

// Generated code, and the data and heap of a program of ours, where a JIT keeps its lists.
std::set<uint64_t> own_pages_of(const CapturedProcess& process) {
  std::set<uint64_t> pages;
  const std::string& maps = process.entries.at("maps");
  for (const Mapping& mapping : parse_code_mappings(maps)) {
    if (mapping.path.empty()) add_pages(pages, mapping.range);
  }
  const std::string& program = process.links.at("exe");
  if (!program.starts_with(own_files_folder)) return pages;
  for (const Mapping& mapping : parse_mappings(maps)) {
    if (mapping.path == program || mapping.path == "[heap]") add_pages(pages, mapping.range);
  }
  return pages;
}

// Nothing if the process is in the middle of exec() or exit().
std::optional<CapturedProcess> read_proc_directory(const UniqueFd& proc) {
  CapturedProcess process;
  for (const char* name : {"exe", "cwd"}) {
    process.links[name] = read_link_at(proc.get(), name).value_or("");
  }
  for (const pid_t tid : ids_in(proc.get(), "task")) {
    const std::string name = fmt::format("task/{}/stat", tid);
    if (auto text = read_file_at(proc.get(), name)) process.entries[name] = std::move(*text);
  }
  for (const char* name : {"cmdline", "environ", "stat", "status", "maps"}) {
    process.entries[name] = read_file_at(proc.get(), name).value_or("");
    if (process.entries[name].empty()) return std::nullopt;
  }
  return process;
}

}  // namespace

Moment MachineObserver::observe(std::span<const Event> batch) {
  if (!batch.empty()) events_until_ = std::max(events_until_, batch.back().time);
  Moment moment{.events_until = events_until_};
  for (const pid_t pid : observed_ | std::views::keys) add_descendants(pid);
  for (const pid_t pid : observed_ | std::views::keys) {
    if (auto process = observe_process(pid, batch)) moment.processes[pid] = std::move(*process);
  }
  moment.files = changed_files();
  moment.time = Clock::now();
  return moment;
}

void MachineObserver::add_descendants(pid_t pid) {
  for (const pid_t child : Host::local().children_of(pid)) {
    if (observed_.try_emplace(child).second) add_descendants(child);
  }
}

std::optional<CapturedProcess> MachineObserver::observe_process(pid_t pid,
                                                                std::span<const Event> batch) {
  Observed& observed = observed_.at(pid);
  std::optional<CapturedProcess> process;
  // Try again until all that was read is of one program.
  while (!process || observed.memory.is_gone()) {
    auto files = access_.open_process(pid);
    if (!files) return std::nullopt;
    if (observed.memory.is_gone()) observed = {.execs = observed.execs + 1};
    observed.memory = TargetMemory(std::move(files->memory));
    process = read_proc_directory(files->proc);
    if (!process) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  process->execs = observed.execs;
  if (process->links.at("exe") == fs::read_symlink("/proc/self/exe")) {
    // The workload has yet to begin. A capture must not tell where this tool was built.
    process->entries["cmdline"] = process->links["exe"] = "capture";
    process->entries["maps"].clear();
    return process;
  }

  for (const Event& event : batch) {
    const auto* sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || event.pid != pid) continue;
    for (const InterpreterFrame& frame : sample->interpreter.frames) {
      add_pages_of_code(observed.interpreter_pages, observed.memory, Address(frame.code));
    }
  }
  std::set<uint64_t> pages = own_pages_of(*process);
  pages.insert(observed.interpreter_pages.begin(), observed.interpreter_pages.end());
  for (const uint64_t page : pages) {
    const auto bytes = observed.memory.read_bytes(Address(page), page_size());
    if (!bytes) continue;
    std::string& known = observed.pages.try_emplace(page, page_size(), '\0').first->second;
    if (known != text_of(*bytes)) process->memory[page] = known = text_of(*bytes);
  }
  return process;
}

std::map<std::string, CapturedFile> MachineObserver::changed_files() {
  std::map<std::string, CapturedFile> changed;
  for (const auto& entry : fs::recursive_directory_iterator(own_files_folder)) {
    if (!entry.is_regular_file()) continue;
    const std::string content = read_file(entry.path()).value();
    const auto [known, is_new] = files_.try_emplace(entry.path());
    if (!is_new && known->second == content) continue;
    known->second = content;
    const auto age = fs::file_time_type::clock::now() - fs::last_write_time(entry.path());
    changed[entry.path()] = {content.size(), {{0, content}}, Clock::now() - age};
  }
  return changed;
}

}  // namespace hotline
