#pragma once

#include <cstddef>
#include <string>

namespace hotline {

// Raises our soft limit on open files to the hard one. Each sampled thread takes a descriptor or
// more, and the usual soft limit of 1024 exists only to protect select().
void raise_descriptor_limit();

// How many descriptors counters may take, leaving the rest of the program its share. Raises our
// soft limit to the hard one first if `wanted` would not fit.
size_t spare_descriptors(size_t wanted);

// How much memory the rings for a target on this many CPUs may lock. The kernel gives each user an
// allowance for every CPU. That of the other CPUs is left to the profilers of the other ranks.
size_t lockable_bytes(size_t cpu_count);

// Both limits in the shell's words, for messages.
std::string describe_resource_limits();

}  // namespace hotline
