// Why a stack can have [python?] in it.
#pragma once

#include "runtimes/call.h"

namespace hotline {

inline constexpr MarkerCause python_was_read_late{
    markers::unknown_python_caller, "a call ended before its Python callers could be read",
    "Callers are learned during the run, so a longer one or a higher sampling rate (-F) leaves "
    "fewer unknown."};
inline constexpr MarkerCause python_was_not_read{
    markers::unknown_python_caller,
    "the process or thread was starting or ending, and its frames were not read",
    "This touches the first and last few milliseconds of each."};
inline constexpr MarkerCause python_memory_is_closed{
    markers::unknown_python_caller, "the memory of the Python process could not be read",
    "It may have ended too soon. If not, `hotline doctor -p PID` names the cause."};
inline constexpr MarkerCause python_is_too_deep{markers::unknown_python_caller,
                                                "the stack was more than 1,000 Python frames deep",
                                                "The innermost 1,000 are shown."};
inline constexpr MarkerCause python_code_was_freed{
    markers::unknown_python_caller, "a function was freed before its name was read",
    "Such code comes from imports, eval() or exec(). If it is your own, compile it once and keep "
    "it, to see its lines."};
inline constexpr MarkerCause python_chain_is_broken{
    markers::unknown_python_caller, "the frames were not linked to their callers at that instant",
    "That happens in a generator's throw() or yield, and where memory is swapped out."};

}  // namespace hotline
