// Why a stack can have [python?] in it.
#pragma once

#include "runtimes/call.h"

namespace hotline {

inline constexpr std::string_view python_marker = "[python?]";

inline constexpr MarkerCause python_was_read_late{
    python_marker, "a call ended before its Python callers could be read",
    "Callers are learned during the run, so a longer one or a higher -F leaves fewer unknown."};
inline constexpr MarkerCause python_was_not_read{
    python_marker, "the process or thread was starting or ending, and its frames were not read",
    "This touches the first and last few milliseconds of each."};
inline constexpr MarkerCause python_memory_is_closed{
    python_marker, "the memory of the Python process could not be read",
    "It may have ended too soon. If not, `hotline doctor -p PID` names the cause."};
inline constexpr MarkerCause python_is_too_deep{python_marker,
                                                "the stack was more than 1,000 Python frames deep",
                                                "The innermost 1,000 are shown."};
inline constexpr MarkerCause python_code_was_freed{
    python_marker, "a function was freed before its name was read",
    "Such code comes from eval() or exec(). Compile it once and keep it, to see its lines."};
inline constexpr MarkerCause python_chain_is_broken{
    python_marker, "the frames were not linked to their callers at that instant",
    "That happens in a generator's throw() or yield, and where memory is swapped out."};

}  // namespace hotline
