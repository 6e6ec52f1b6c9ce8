#pragma once

#ifdef __aarch64__
#include "access/aarch64/sampled_registers.h"
#else
#include "access/x86_64/sampled_registers.h"
#endif
