#include "control/channel.h"

#include <sys/socket.h>

#include <array>
#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "control/messages.h"

namespace hotline::control {
namespace {

using testing::HasSubstr;

const Request sample_request =
    Record{.recording = {.event = "cycles", .frequency = 99, .wall = true}};

std::pair<Channel, Channel> connected(size_t longest) {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  return {Channel(UniqueFd(ends[0]), longest), Channel(UniqueFd(ends[1]), longest)};
}

TEST(Wire, KeepsEveryField) {
  const auto record = std::get<Record>(decode<Request>(encode(sample_request)).value());
  EXPECT_EQ(record.recording, std::get<Record>(sample_request).recording);

  const auto state = decode<RecorderState>(encode(RecorderState{.processes = {7, 4194304}}));
  EXPECT_THAT(state.value().processes, testing::ElementsAre(7, 4194304));

  const Reply refusal = failure("no").caused_by(EPERM).with_fix("Ask.");
  const auto error = std::get<Error>(decode<Reply>(encode(refusal)).value());
  EXPECT_EQ(error.system_code, EPERM);
  EXPECT_EQ(error.fix, "Ask.");
}

TEST(Wire, ARequestThatUsesNothingNewIsAsTheFirstReleaseWroteIt) {
  using namespace std::string_view_literals;
  constexpr auto released = "\5\6\0\0\0cycles\x63\0\0\0\4\0\0\0auto\1\0\1"sv;
  EXPECT_EQ(encode(sample_request), released);

  Record newer = std::get<Record>(sample_request);
  newer.recording.flags.bits = Recording::NoMeanwhile;
  EXPECT_EQ(std::get<Record>(decode<Request>(encode(Request(newer))).value()).recording,
            newer.recording);
}

TEST(Wire, RefusesWhatIsCutShortTooLongOrOfNoKind) {
  const std::string bytes = encode(sample_request);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode<Request>(bytes.substr(0, size))) << size;
  }
  EXPECT_FALSE(decode<Request>(bytes + 'x'));
  EXPECT_FALSE(decode<Request>("\x7f"));
  EXPECT_FALSE(decode<std::vector<pid_t>>("\xff\xff\xff\xff")) << "four billion PIDs";
}

TEST(Wire, WhatSurvivesDamageIsAWholeMessage) {
  std::mt19937 random(6);
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = encode(sample_request);
    bytes[random() % bytes.size()] = static_cast<char>(random());
    if (const auto request = decode<Request>(bytes)) {
      EXPECT_EQ(encode(*request).size(), bytes.size());
    }
  }
}

TEST(Channel, CarriesMoreThanTheSocketHoldsWithoutWaiting) {
  auto [sender, receiver] = connected(longest_reply);
  const std::string large(size_t{3} << 20, 'x');
  sender.send(large);
  sender.send(std::string("next"));
  ASSERT_TRUE(sender.has_unsent());

  std::vector<std::string> received;
  while (received.size() < 2) {
    if (const auto message = receiver.receive<std::string>().value()) received.push_back(*message);
    sender.send_some();
  }
  EXPECT_TRUE(received == std::vector<std::string>({large, "next"}));
}

TEST(Channel, RefusesALongMessageByItsHeader) {
  auto [sender, receiver] = connected(longest_request);
  sender.send(std::string(longest_request, 'x'));
  EXPECT_THAT(receiver.receive<std::string>().error().cause, HasSubstr("over the limit of 4096"));
}

TEST(Channel, TellsAnotherProtocolAndAClosedConnection) {
  auto [sender, receiver] = connected(longest_request);
  ASSERT_TRUE(write_all(sender.fd(), "GET / HTTP/1.1\r\n"));
  EXPECT_THAT(receiver.receive<Request>().error().cause, HasSubstr("another protocol"));

  Channel alone = connected(longest_request).first;
  alone.send(sample_request);
  EXPECT_THAT(alone.receive<Reply>().error().cause, HasSubstr("closed"));
}

}  // namespace
}  // namespace hotline::control
