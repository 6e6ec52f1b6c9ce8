// Looks inside the frames of a running CPython: a thread's, and those of suspended coroutines.
#pragma once

#include <cstddef>
#include <vector>

#include "runtimes/cpython/objects/object_reader.h"

namespace hotline {

inline constexpr size_t max_awaiting_frames = 100;

// The addresses of a thread's frames, innermost first. `state` is its PyThreadState.
std::vector<Address> frames_of_thread(ObjectReader& reader, Address state);

Address code_of_frame(ObjectReader& reader, Address frame);
Address globals_of_frame(ObjectReader& reader, Address frame);
// In a method, `self`.
Address first_argument_of_frame(ObjectReader& reader, Address frame);

// The frame of a suspended coroutine, then that of the coroutine which it awaits, and so on. Empty
// if it is running or has finished.
std::vector<InterpreterFrame> awaiting_frames_of(ObjectReader& reader, Address coroutine);

}  // namespace hotline
