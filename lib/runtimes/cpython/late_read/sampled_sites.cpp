#include "runtimes/cpython/late_read/sampled_sites.h"

#include <algorithm>
#include <chrono>
#include <ranges>

namespace hotline {
namespace {

constexpr size_t most_owners_of_an_instruction = 64;
constexpr Duration pause_after_failed_search = std::chrono::milliseconds(100);

}  // namespace

// What is known of one call of the evaluation loop in one sample.
struct SampledSites::Query {
  PythonSites& sites;
  Timestamp sampled;
  bool shares_bytecode = false;  // Up to CPython 3.10.
  std::vector<Address> words;    // The loop's registers and stack slots, only for those versions.

  // In those versions the loop keeps the address of the code object that it runs.
  bool may_be_running(CodeId code) const {
    return !shares_bytecode || std::ranges::count(words, code.address) > 0;
  }

  // The code objects in the process's memory that may contain the instruction.
  std::vector<CodeId> search(Address instruction) const {
    const Address type = sites.code_type();
    if (!type) return {};
    if (shares_bytecode) return find_code_among(sites.heap(), type, words);
    const auto code = find_code_before(sites.heap(), type, instruction);
    return code ? std::vector{*code} : std::vector<CodeId>();
  }
};

void SampledSites::Owners::add(CodeId code) {
  if (std::ranges::count(codes, code) > 0) return;
  if (codes.size() == most_owners_of_an_instruction) codes.clear();
  codes.push_back(code);
}

SampledSites::Owners& SampledSites::owners_of(Address instruction) {
  return owners_.get(instruction, [] { return Owners(); });
}

PythonSite SampledSites::site_of(PythonSites& sites, std::span<const Address> instructions,
                                 const NativeOutline::Loop& loop, std::span<const PythonFrame> read,
                                 Timestamp sampled) {
  const bool shares_bytecode = sites.heap().layout.has_one_frame_a_loop();
  const Query query{sites, sampled, shares_bytecode,
                    shares_bytecode ? loop.words() : std::vector<Address>()};
  for (const Address instruction : instructions) {
    if (const auto code = owner_among(read, instruction, query)) {
      return sites.site_at(*code, instruction);
    }
  }

  // The function has returned. Its code object may have been freed since, and the one that is there
  // now may be another. That is ruled out if we had seen this one before the sample, and up to 3.10
  // by the sample having its address. Neither holds where code objects keep replacing each other.
  for (const Address instruction : instructions) {
    const auto code = owner_in_memory(instruction, query);
    if (!code) continue;
    PythonSite site = sites.site_at(*code, instruction);
    const bool is_shim = site.call && site.call->internal;
    const bool is_certain = site.known_since < sampled || shares_bytecode;
    if (is_certain && !site.is_short_lived && !is_shim) return site;
    // Code that was compiled from a string can get another address each time.
    const bool is_new_string = !is_shim && site.call && site.call->file.starts_with('<');
    return {.is_short_lived =
                site.is_short_lived || is_new_string || owners_of(instruction).was_replaced};
  }
  // Bytecode was running, and no code object has it any more.
  return {.is_short_lived = !instructions.empty() && !loop.is_compiled};
}

std::optional<CodeId> SampledSites::owner_among(std::span<const PythonFrame> read,
                                                Address instruction, const Query& query) {
  for (const PythonFrame& frame : read | std::views::reverse) {
    const CodeId code = frame.site.code;
    if (!frame.site.instructions.contains(instruction) || !query.may_be_running(code)) continue;
    Owners& owners = owners_of(instruction);
    owners.add(code);
    if (!query.shares_bytecode ||
        (code_slot_.learn_and_choose(query.words, owners.codes) == code.address &&
         code_slot_.has_one_of(query.words, owners.codes))) {
      return code;
    }
  }
  return std::nullopt;
}

std::optional<CodeId> SampledSites::owner_in_memory(Address instruction, const Query& query) {
  Owners& owners = owners_of(instruction);
  const auto is_gone = [&](CodeId code) {
    return query.may_be_running(code) && is_replaced(query.sites.heap(), code);
  };
  if (std::erase_if(owners.codes, is_gone) > 0) owners.was_replaced = true;

  const bool is_known = query.shares_bytecode ? code_slot_.has_one_of(query.words, owners.codes)
                                              : !owners.codes.empty();
  if (!is_known && query.sampled - owners.last_failed_search > pause_after_failed_search) {
    const size_t before = owners.codes.size();
    for (const CodeId code : query.search(instruction)) {
      if (query.sites.site_at(code, instruction).instructions.contains(instruction))
        owners.add(code);
    }
    if (owners.codes.size() == before) owners.last_failed_search = query.sampled;
  }

  if (!query.shares_bytecode) {
    return owners.codes.size() == 1 ? std::optional(owners.codes.front()) : std::nullopt;
  }
  const Address running = code_slot_.learn_and_choose(query.words, owners.codes);
  const auto code = std::ranges::find(owners.codes, running, &CodeId::address);
  return code != owners.codes.end() ? std::optional(*code) : std::nullopt;
}

}  // namespace hotline
