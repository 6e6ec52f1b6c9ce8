// A question to the BPF program, and its answer. Plain C, as both sides share it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

enum { max_kernel_name_bytes = 256 };

struct BpfKernelName {
  uint64_t address;
  // "function", "function [module]", or the address in hex if no function holds it.
  char text[max_kernel_name_bytes];  // NOLINT(modernize-avoid-c-arrays)
};

#ifdef __cplusplus
}  // namespace hotline
#endif
