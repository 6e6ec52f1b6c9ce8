#include "base/user_database.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <gmock/gmock.h>

namespace hotline {
namespace {

// Unlike the programs, the tests are linked with a C library that can load the site's modules.
TEST(UserDatabase, AgreesWithTheCLibrary) {
  const passwd* expected = ::getpwuid(::getuid());
  if (expected == nullptr) GTEST_SKIP() << "needs a user with an account";
  for (const std::string& key : {std::string(expected->pw_name), std::to_string(::getuid())}) {
    const UserEntry user = look_up_user(key).value().value();
    EXPECT_EQ(user.name, expected->pw_name);
    EXPECT_EQ(user.uid, expected->pw_uid);
    EXPECT_EQ(user.gid, expected->pw_gid);

    int count = 1000;
    std::vector<gid_t> groups(count);
    ASSERT_GT(::getgrouplist(user.name.c_str(), user.gid, groups.data(), &count), 0);
    groups.resize(count);
    EXPECT_THAT(look_up_groups(user).value(), testing::UnorderedElementsAreArray(groups));
  }
}

TEST(UserDatabase, NoOtherKeyFindsAUser) {
  for (const char* key : {"no such user", "", "--help", "root;true", "4000000000"}) {
    EXPECT_FALSE(look_up_user(key).value()) << key;
  }
}

}  // namespace
}  // namespace hotline
