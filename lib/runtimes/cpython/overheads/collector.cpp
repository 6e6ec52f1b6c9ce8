#include "runtimes/cpython/overheads/collector.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "unwind/instruction.h"

namespace hotline {
namespace {

constexpr int most_calls_to_collector = 2;
// Real builds need under 10,000.
constexpr int most_instructions_searched = 50'000;

// "collect" for "collect.cold", "collect.lto_priv.0" and "collect@plt".
std::string_view plain_name_of(const Function& function) {
  return function.symbol.substr(0, function.symbol.find_first_of(".@"));
}

bool is_part_of(const Function& part, ImageAddress start, std::string_view name) {
  return part.range.start == start || (!name.empty() && plain_name_of(part) == name);
}

// Lists the functions that a function calls directly, by following all its branches.
class CalleeSearch {
 public:
  explicit CalleeSearch(CodeImage& image) : image_(image) {}

  std::vector<Function> callees_of(const Function& caller) {
    std::vector<Function> callees;
    std::vector<ImageAddress> paths{caller.range.start};
    while (!paths.empty()) {
      const ImageAddress start = paths.back();
      paths.pop_back();
      follow(caller, start, paths, callees);
    }
    return callees;
  }

 private:
  void follow(const Function& caller, ImageAddress pc, std::vector<ImageAddress>& paths,
              std::vector<Function>& callees) {
    using enum arch::Instruction::Flow;
    constexpr uint64_t longest_instruction = 16;
    while (budget_-- > 0 && visited_.insert(pc).second) {
      const auto instruction =
          arch::decode_instruction(image_.code_in({pc, pc + longest_instruction}));
      if (!instruction || instruction->flow == Return || instruction->flow == Unknown) return;
      pc += instruction->length;
      const ImageAddress target = pc + static_cast<uint64_t>(int64_t{instruction->distance});
      if (instruction->flow == Branch) paths.push_back(target);
      if (instruction->flow != Call && instruction->flow != Jump) continue;

      const auto callee = other_function_at(target, caller);
      if (callee) callees.push_back(*callee);
      if (instruction->flow == Jump) pc = target;
      // That was a tail call, or a call that never returns and has the next function behind it.
      if (other_function_at(pc, caller)) return;
    }
  }

  // The function that starts at `address`, unless it is `caller` or a part of it.
  std::optional<Function> other_function_at(ImageAddress address, const Function& caller) {
    const auto function = image_.function_at(address);
    const bool is_other = function && function->range.start == address &&
                          !is_part_of(*function, caller.range.start, plain_name_of(caller));
    return is_other ? function : std::nullopt;
  }

  CodeImage& image_;
  HashSet<ImageAddress> visited_;
  int budget_ = most_instructions_searched;
};

}  // namespace

PythonCollector::PythonCollector(const Function& function)
    : start_(function.range.start), name_(plain_name_of(function)) {}

std::optional<PythonCollector> PythonCollector::find_in(CodeImage& image) {
  const auto entry = image.find_symbol("PyGC_Collect");
  if (!entry) return std::nullopt;

  CalleeSearch search(image);
  std::vector<Function> candidates = search.callees_of({entry->name, entry->range});
  for (int calls = 1; calls <= most_calls_to_collector; ++calls) {
    for (const Function& candidate : std::exchange(candidates, {})) {
      // The C API's functions are for general use. Errors are reported through some of them.
      if (candidate.symbol.starts_with("Py") || candidate.symbol.starts_with("_PyErr")) continue;
      for (const Function& callee : search.callees_of(candidate)) {
        if (plain_name_of(callee) == "PySys_WriteStderr") return PythonCollector(candidate);
        candidates.push_back(callee);
      }
    }
  }
  return std::nullopt;
}

bool PythonCollector::includes(const Function& function) const {
  return is_part_of(function, start_, name_);
}

}  // namespace hotline
