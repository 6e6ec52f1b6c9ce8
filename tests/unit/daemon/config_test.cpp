#include <random>

#include <gmock/gmock.h>

#include "daemon/config/config_file.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string complaint_about(std::string_view text) {
  const auto config = parse_config(text, "a.conf");
  return config ? "none" : config.error().cause;
}

const ConfigKey* config_key(std::string_view name) {
  return &*std::ranges::find(config_keys(), name, &ConfigKey::name);
}

TEST(Config, ReadsAFileHoweverItWasSaved) {
  for (const std::string_view text : {
           "window = 5\noutput-dir = /a b#c\npid = 1\npid = 2\nuser-attach = false\n",
           "\xEF\xBB\xBFwindow=5\r\noutput-dir=/a b#c\r\npid=1\r\npid=2\r\nuser-attach=No",
           "window = 5\routput-dir = /a b#c\rpid = 1\rpid = 2\ruser-attach = 0\r",
           "\u00A0window\u00A0=\u00A05\noutput-dir =\u00A0/a b#c\u00A0\n"
           "pid=1\npid=2\nuser-attach=0",
           "[hotlined]\n; a\n\tWindow\t=\t5  # b\n\noutput_dir = \"/a b#c\" ; c\n pid = '1'\n"
           "pid = 2\nuser-attach = off\n",
       }) {
    const Config config = parse_config(text, "a.conf").value();
    EXPECT_EQ(config.window.count(), 5);
    EXPECT_EQ(config.output_dir, "/a b#c");
    EXPECT_THAT(config.selectors.pids, ElementsAre(1, 2));
    EXPECT_FALSE(config.user_attach);
    EXPECT_EQ(config.recording.frequency, 19);
  }
}

TEST(Config, NamesTheLineAndTheFault) {
  EXPECT_EQ(complaint_about("\nwindwo = 5"), "a.conf:2: unknown key 'windwo'");
  EXPECT_THAT(complaint_about("window 5"), HasSubstr("KEY = VALUE"));
  EXPECT_THAT(complaint_about("window = 0"), HasSubstr("a.conf:1: window: '0' is not"));
  EXPECT_THAT(complaint_about("frequency = 10001"), HasSubstr("from 1 to 10000"));
  EXPECT_THAT(complaint_about("window = 86401"), HasSubstr("from 1 to 86400"));
  EXPECT_THAT(complaint_about("keep-days = 36501"), HasSubstr("up to 36500"));
  EXPECT_THAT(complaint_about("keep-mb = 1000000001"), HasSubstr("up to 1000000000"));
  EXPECT_THAT(complaint_about("keep-mb = 1,024"), HasSubstr("'1,024' is not a number"));
  EXPECT_THAT(complaint_about("keep-days = -1"), HasSubstr("above 0"));
  EXPECT_THAT(complaint_about("min-uid = -1"), HasSubstr("'-1' is not"));
  EXPECT_THAT(complaint_about("event = cylces"), HasSubstr("unknown event"));
  EXPECT_THAT(complaint_about("sampler = ebpf"), HasSubstr("auto, perf or bpf"));
  EXPECT_THAT(complaint_about("user = no such user"), HasSubstr("there is no user"));
  EXPECT_THAT(complaint_about("command = \"a"), HasSubstr("quote"));
  EXPECT_THAT(complaint_about("cgroup ="), HasSubstr("missing"));
  EXPECT_THAT(complaint_about("socket = " + std::string(200, 'x')), HasSubstr("107 bytes"));
  EXPECT_THAT(complaint_about({"\xFF\xFEw\0=\0", 6}), HasSubstr("not text"));
}

TEST(Config, FlagsOverrideKeysAndAddToSelectors) {
  const ScratchDirectory scratch;
  const ConfigSource source{scratch.write("a.conf", "window = 5\nuser = root\n"),
                            {{config_key("window"), "7"}, {config_key("user"), "1000"}}};
  const Config config = source.load().value();
  EXPECT_EQ(config.window.count(), 7);
  EXPECT_THAT(config.selectors.users, ElementsAre(0, 1000));
  EXPECT_TRUE((ConfigSource{"", {{config_key("pid"), "x"}}}).load().error().is_usage);
  EXPECT_THAT(ConfigSource{"/dev/zero"}.load().error().cause, HasSubstr("over 1048576 bytes"));
}

TEST(Config, DamagedTextGivesSaneValuesOrItsLine) {
  std::mt19937 random(6);
  for (int round = 0; round < 3000; ++round) {
    std::string text = "[a]\nwindow = 60 # b\nkeep-mb = '1.5'\nfrequency=19\n";
    for (int i = 0; i < 2; ++i) text[random() % text.size()] = "\n=#'\" 09-[\r"[random() % 12];
    const auto config = parse_config(text, "a.conf");
    EXPECT_TRUE(config ? config->window.count() > 0 && config->retention.megabytes > 0
                       : config.error().cause.starts_with("a.conf:"))
        << text;
  }
}

}  // namespace
}  // namespace hotline
