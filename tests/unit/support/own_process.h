#pragma once

#include <unistd.h>

#include <string>

#include "base/file.h"
#include "jit/jit_tracker.h"
#include "scratch_directory.h"

namespace hotline {

template <class T>
Address address_of(const T* object) {
  return Address(reinterpret_cast<uintptr_t>(object));
}

// The test program as a target of JIT sources: our own memory, and a scratch folder for its root.
struct OwnProcess {
  OwnProcess() {
    root.write("tmp/.keep", "");
    process.pid = ::getpid();
    process.own_pid = 7;
    process.uid = ::geteuid();
    process.started = std::chrono::system_clock::now() - std::chrono::minutes(1);
    process.memory = TargetMemory(open_at(AT_FDCWD, "/proc/self/mem").value());
    process.files =
        std::make_shared<TargetFiles>(open_at(AT_FDCWD, root.path()).value(), UniqueFd());
    map({.range = {Address(0x1000), Address(0x1'0000'0000)}});
  }

  void map(const CodeRegion& region) {
    process.code.add(region);
    jit.mapped(process, region);
  }

  // As for two samples taken now: one brings a poll, and the other comes after all that it found.
  void sample() {
    jit.advance(process, Clock::now());
    jit.advance(process, Clock::now());
  }

  // The symbol at an address; empty if it has none.
  std::string name_at(uint64_t value) const {
    const CodeRegion* region = process.code.find(Address(value));
    if (region == nullptr || !region->image) return "";
    const auto function = region->image->function_at(region->to_image(Address(value)));
    return function ? std::string(function->symbol) : "";
  }

  // Every problem and fix, as one text.
  std::string advice() const {
    std::string text;
    for (const Advice& point : jit.advice()) text += point.problem + ". " + point.fix + "\n";
    return text;
  }

  ScratchDirectory root;
  Process process;
  JitTracker jit;
};

}  // namespace hotline
