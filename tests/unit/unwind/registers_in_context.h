#pragma once

#include <ucontext.h>

#include "base/registers.h"

namespace hotline {

Registers registers_in(const ucontext_t& context);

}  // namespace hotline
