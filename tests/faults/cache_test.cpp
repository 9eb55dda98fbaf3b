// The cache folder: private, checksummed, and never worth an error.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <sstream>

#include "faults/rig.hpp"
#include "store/stored_json.hpp"

namespace hetero::test {
namespace {

namespace fs = std::filesystem;

class Cache : public OnMock {
 protected:
  static std::string contents_of(const fs::path& file) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
  }

  // Starts a device, and says whether a stored binary was given to the driver.
  bool start_uses_binary() {
    mock::take_tally();
    working_context(folder_.as_cache());
    return mock::tally().calls["clCreateProgramWithBinary"] > 0;
  }

  [[nodiscard]] fs::path binary_file() const { return *fs::directory_iterator(folder_.path() / "kernels"); }

  TemporaryFolder folder_;
};

TEST_F(Cache, IsPrivateWhateverTheUmask) {
  const mode_t before = umask(0);
  working_context("cache=" + (folder_.path() / "new/folders").string());
  umask(before);
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
    files += entry.is_regular_file() ? 1 : 0;
  }
  EXPECT_EQ(files, 3);
}

TEST_F(Cache, ADamagedBinaryNeverReachesTheDriver) {
  EXPECT_FALSE(start_uses_binary());
  const std::string whole = contents_of(binary_file());
  std::string altered = whole;
  altered[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, 20), whole.substr(0, whole.size() - 1),
                                     whole + '\n', altered, std::string("\177ELF")}) {
    std::ofstream(binary_file()) << damaged;
    EXPECT_FALSE(start_uses_binary());
    EXPECT_TRUE(start_uses_binary());
  }
}

TEST_F(Cache, AnotherDevicesBinaryIsIgnored) {
  start_uses_binary();
  const std::string foreign = contents_of(binary_file());
  fs::remove(binary_file());
  mock::offer({{.name = "another"}});
  start_uses_binary();
  std::ofstream(binary_file()) << foreign;
  EXPECT_FALSE(start_uses_binary());
}

TEST_F(Cache, ABinaryThatOthersCouldHaveWrittenIsIgnored) {
  start_uses_binary();
  fs::permissions(binary_file(), fs::perms::group_write, fs::perm_options::add);
  EXPECT_FALSE(start_uses_binary());

  const fs::path file = binary_file();
  fs::rename(file, folder_.path() / "elsewhere");
  fs::create_symlink(folder_.path() / "elsewhere", file);
  EXPECT_FALSE(start_uses_binary());

  // Only root can give a file away.
  if (chown(file.c_str(), geteuid() + 1, getegid()) == 0) {
    EXPECT_FALSE(start_uses_binary());
  }
  EXPECT_TRUE(start_uses_binary());
}

TEST_F(Cache, ABinaryThatTheDriverRefusesIsRebuilt) {
  start_uses_binary();
  mock::inject({.effect = Effect::build_failure});
  EXPECT_TRUE(start_uses_binary());
  EXPECT_EQ(mock::tally().calls["clCreateProgramWithSource"], 1);
}

TEST_F(Cache, DamagedJsonIsIgnored) {
  start_uses_binary();
  const std::string whole = contents_of(folder_.path() / "throughput.json");
  ASSERT_THAT(whole, HasSubstr("mock"));
  for (const std::string& damaged :
       {whole.substr(0, whole.size() / 2), std::string("\xff\xfe"), std::string("[1]"),
        std::string(R"({"version": 1, "rates": 3, "times": {"x": [1]}, "devices": []})"),
        std::string(R"({"version": 1, "rates": {"x": {"f64 1 1": [[1e999], "y"]}}})"),
        std::string(100'000, '[') + std::string(100'000, ']'),
        R"({"version": 1, "x": )" + std::string(100'000, '[') + std::string(100'000, ']') + "}"}) {
    for (const char* name : {"throughput.json", "tuning.json", "verdicts.json"}) {
      std::ofstream(folder_.path() / name) << damaged;
      fs::permissions(folder_.path() / name, fs::perms::owner_read | fs::perms::owner_write);
    }
    EXPECT_TRUE(start_uses_binary());
  }
}

TEST_F(Cache, NoWritableHome) {
  EXPECT_IN_FRESH_PROCESS([&] {
    // Not even root can make a folder inside a file.
    std::ofstream(folder_.path() / "file") << "";
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", (folder_.path() / "file").c_str(), 1);
    working_context();
    unsetenv("HOME");
    working_context();
    fs::remove_all(folder_.path());
  });
}

TEST_F(Cache, NoFileMayBeWritten) {
  EXPECT_IN_FRESH_PROCESS([&] {
    working_context();  // the real driver behind the mock has built the kernels, which takes files
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit none{0, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
    working_context(folder_.as_cache());
    setrlimit(RLIMIT_FSIZE, &limit);
    EXPECT_TRUE(fs::is_empty(folder_.path()));
    fs::remove_all(folder_.path());
  });
}

// On the real driver, whose binaries hold machine code.
TEST_F(Cache, JsonIsLeftAloneWhenMemoryIsNearlyGone) {
  EXPECT_IN_FRESH_PROCESS([] {
    const TemporaryFolder folder;
    const auto update = [&] {
      return detail::StoredJson(folder.path(), "file.json", 1).update([](auto&) {});
    };
    EXPECT_TRUE(update());
    const AddressSpaceLimit limit(RLIMIT_AS, 10 << 20);
    EXPECT_FALSE(update());
  });
}

TEST_F(Cache, EightColdProcessesAtOnce) {
  EXPECT_IN_FRESH_PROCESS([&] {
    use_drivers({pocl_library()});
    const auto start = [&] {
      Context context = context_with("devices=0" + folder_.as_cache());
      Product<double> product(40, 40, 8);
      return product.run(context, half_each) && device_did(product.report, 0.4);
    };
    for (int i = 0; i < 8; ++i) {
      if (fork() == 0) std::_Exit(start() ? 0 : 1);
    }
    int succeeded = 0;
    for (int status = 0; wait(&status) > 0;) succeeded += status == 0 ? 1 : 0;
    EXPECT_EQ(succeeded, 8);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path() / "kernels"), {}), 1);
    const auto written = fs::last_write_time(binary_file());
    EXPECT_TRUE(start());
    EXPECT_EQ(fs::last_write_time(binary_file()), written);
    fs::remove_all(folder_.path());
  });
}

}  // namespace
}  // namespace hetero::test
