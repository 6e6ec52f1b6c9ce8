#include "runtimes/pools/pool_frames.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

PoolRole role_of_module(const char* module) {
  Call call;
  call.language = Language::Native;
  call.module = module;
  return pool_role_of(call);
}

TEST(PoolFrames, TheVendorsRuntimesAndTheCopiesInWheelsArePools) {
  for (const char* module : {"libnvomp.so", "libcraymp.so.1", "libfjomp.so", "libiomp5.so",
                             "libgomp-a34b3233.so.1", "libtbb.so.12", "libtbb-d697f7e9.so.12.9"}) {
    EXPECT_EQ(role_of_module(module), PoolRole::Pool) << module;
  }
  for (const char* module : {"libtbbmalloc.so.2", "libtbbmalloc-1f0ac9b2.so.2", "libcraymath.so"}) {
    EXPECT_EQ(role_of_module(module), PoolRole::Work) << module;
  }
}

}  // namespace
}  // namespace hotline
