#include "recorder/process_stacks.h"

#include <gtest/gtest.h>

#include "code/announced_image.h"
#include "jit/jit_source.h"
#include "profile/formats/folded_writer.h"
#include "tests/unit/support/own_process.h"

namespace hotline {
namespace {

TEST(ProcessStacks, HoldsALimitedNumberOfStacksForALateName) {
  OwnProcess own;
  own.process.name = "java";
  OpenProfile open;
  ProcessStacks stacks(own.process, open);
  const ImageRange code{ImageAddress(0x10000), ImageAddress(0x20000)};
  for (uint64_t offset = 0; offset < 50'003; ++offset) {
    const StackFrame frame{.call = unclaimed_code(), .pc = Address(code.start.value() + offset)};
    stacks.add({.frames = {frame}}, 1, "main", {1, 1});
  }

  own.process.code.add(jit_region(std::make_shared<AnnouncedImage>("late", code, "jit"), code,
                                  CodeRegion::Detail::Name));
  Runtimes none;
  Symbolizer symbolizer(nullptr, none, false);
  stacks.settle(symbolizer);
  EXPECT_EQ(to_folded(open.profile).value(),
            "java;[unknown] (anonymous) 3\njava;late (jit)_[j] 50000\n");
}

}  // namespace
}  // namespace hotline
