#include "process/image_store.h"

#include <dlfcn.h>

#include <filesystem>
#include <thread>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "base/file.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::HasSubstr;

class AccessWithoutMapFiles final : public Access {
 public:
  Result<ProcessFiles> open_process(pid_t pid) override { return DirectAccess().open_process(pid); }
  Result<UniqueFd> open_mapped_file(pid_t, AddressRange) override { return failure("refused"); }
  Result<UniqueFd> open_counter(const CounterRequest&) override { return failure("refused"); }
  Result<UniqueFd> open_kernel_symbols() override { return failure("refused"); }
};

// This process, as an ordinary user sees it, with a new copy of zlib loaded.
class ImageStoreTest : public testing::Test {
 protected:
  void SetUp() override {
    ProcessFiles files = access.open_process(::getpid()).value();
    proc = ProcDirectory(std::move(files.proc));
    process.memory = TargetMemory(std::move(files.memory));
    process.files = std::make_shared<const TargetFiles>(std::move(files.root), UniqueFd());

    // The zlib that this program links may be an archive.
    void* const installed = ::dlopen("libz.so.1", RTLD_NOW);
    ASSERT_NE(installed, nullptr);
    Dl_info zlib{};
    ASSERT_NE(::dladdr(::dlsym(installed, "inflate"), &zlib), 0);
    content = read_file(zlib.dli_fname).value();
    written = Clock::now();
    path = folder.write("libcopy.so", content);
    library = ::dlopen(path.c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr);
    inflate = Address(reinterpret_cast<uintptr_t>(::dlsym(library, "inflate")));
    for (const Mapping& each : proc.code_mappings()) {
      if (each.range.contains(inflate)) mapping = each;
    }
  }
  void TearDown() override { unload(); }

  void unload() {
    if (library != nullptr) ::dlclose(std::exchange(library, nullptr));
  }
  MappedCode code(ImageStore& store) const { return store.code_of(process, proc, mapping); }

  AccessWithoutMapFiles access;
  ScratchDirectory folder;
  ProcDirectory proc;
  Process process;
  std::string content;
  std::string path;
  Timestamp written;
  void* library = nullptr;
  Address inflate;
  Mapping mapping;
};

TEST_F(ImageStoreTest, AnImageIsValidOnlyAfterItsFileLastChanged) {
  ImageStore store(access);
  const MappedCode first = code(store);
  EXPECT_GT(first.valid_from, written - std::chrono::milliseconds(20));
  EXPECT_LE(first.valid_from, Clock::now());
  EXPECT_EQ(code(store).region.image, first.region.image);

  // As `cp -p` would: the inode, the size and the time of modification all stay.
  unload();
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  const auto modified = std::filesystem::last_write_time(path);
  folder.write("libcopy.so", content);
  std::filesystem::last_write_time(path, modified);

  const MappedCode second = code(store);
  EXPECT_NE(second.region.image, first.region.image);
  EXPECT_GT(second.valid_from, first.valid_from);
  EXPECT_FALSE(first.region.image->function_at(first.region.to_image(inflate)));
}

TEST_F(ImageStoreTest, ReadsADeletedLibraryFromMemory) {
  ImageStore earlier(access);
  const CodeRegion file = code(earlier).region;
  std::filesystem::remove(path);
  ImageStore store(access);
  const CodeRegion copy = code(store).region;
  ASSERT_TRUE(copy.image);
  EXPECT_EQ(copy.image_start, file.image_start);
  EXPECT_EQ(code(store).region.image, copy.image);
  EXPECT_THAT(store.advice().at(0).problem, HasSubstr("only its exported functions"));

  EXPECT_EQ(copy.image->function_at(copy.to_image(inflate)).value().symbol, "inflate");
  for (Address at = copy.range.start; at < copy.range.end; at += 61) {
    const ImageAddress address = copy.to_image(at);
    ASSERT_EQ(copy.image->unwind_rule_at(address), file.image->unwind_rule_at(address));
    const std::string_view name = copy.image->function_at(address).value_or(Function{}).symbol;
    if (name.empty()) continue;
    ASSERT_EQ(file.image->find_symbol(name).value().range, file.image->function_at(address)->range);
  }
}

TEST_F(ImageStoreTest, GivesNoImageForALibraryThatIsGoneFromMemoryToo) {
  unload();
  std::filesystem::remove(path);
  ImageStore store(access);
  EXPECT_FALSE(code(store).region.image);
  EXPECT_THAT(store.advice().at(0).problem, HasSubstr("deleted or replaced"));
}

TEST_F(ImageStoreTest, CopiesNoMoreThanHalfOfItsBudget) {
  std::filesystem::remove(path);
  ImageStore store(access, content.size());
  EXPECT_FALSE(code(store).region.image);
  EXPECT_THAT(store.advice().at(0).problem, HasSubstr("limit of 512 MiB"));
}

TEST_F(ImageStoreTest, ARegionShowsOffsetsUntilItsImageIsValid) {
  ImageStore store(access);
  const auto [region, valid_from] = code(store);
  AddressSpace space;
  space.add_from(valid_from, region, mapping.offset);
  space.advance_to(valid_from - Duration(1));
  EXPECT_TRUE(space.has_mapping(region));
  EXPECT_FALSE(space.find(inflate)->image);
  EXPECT_FALSE(space.has_mapping(*space.find(inflate))) << "a later file that cannot be read";
  EXPECT_EQ(space.find(inflate)->image_start.value(), mapping.offset.value());

  space.add({.range = {region.range.start, inflate}, .path = "later"});
  space.advance_to(valid_from);
  EXPECT_EQ(space.find(inflate - 1)->path, "later");
  EXPECT_EQ(space.find(inflate)->image, region.image);
  EXPECT_EQ(space.find(inflate)->to_image(inflate), region.to_image(inflate));
}

}  // namespace
}  // namespace hotline
