// walk_stopped PID: each line on stdin has the registers of a stopped thread, in DWARF's order.
// Answers with a line: "whole" or "incomplete", and then each caller's return address.

#include <cstdio>
#include <iostream>

#include "base/text.h"
#include "tests/probes/stopped_process.h"
#include "unwind/unwinder.h"

int main(int argc, char** argv) {
  using namespace hotline;
  StoppedProcess target(parse_integer<pid_t>(argv[argc - 1]).value_or(0));
  Unwinder unwinder;
  for (std::string line; std::getline(std::cin, line);) {
    Registers registers;
    unsigned number = 0;
    for (const std::string_view word : split(line, ' ')) {
      registers.set(number++, parse_integer<uint64_t>(word).value_or(0));
    }
    const NativeStack& stack =
        unwinder.walk(target.refresh(), registers, target.stack_from(registers.sp()));
    fmt::print("{}", stack.end == NativeStack::End::EntryPoint ? "whole" : "incomplete");
    for (size_t i = 1; i < stack.frames.size(); ++i)
      fmt::print(" {}", stack.frames[i].pc.value() + 1);
    fmt::print("\n");
    std::fflush(stdout);
  }
}
