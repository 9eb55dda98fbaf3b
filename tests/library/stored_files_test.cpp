// The files of the cache folder: those that release 0.1.0 wrote, and those of many processes and many jobs.
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "ops/gemm/tuning_file.hpp"
#include "platform/private_file.hpp"
#include "store/model_file.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

class StoredFiles : public testing::Test {
 protected:
  void install_released(const char* name) const {
    std::filesystem::copy_file(std::filesystem::path(HETERO_RELEASED_FILES) / name, cache() / name);
    std::filesystem::permissions(cache() / name,
                                 std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  }

  [[nodiscard]] nlohmann::json json_in(const char* name) const {
    return nlohmann::json::parse(std::ifstream(cache() / name));
  }
  [[nodiscard]] const std::filesystem::path& cache() const { return folder_.path(); }

 private:
  TemporaryFolder folder_;
};

TEST_F(StoredFiles, ReleasedThroughputLoadsWholeAndSurvivesASave) {
  install_released("throughput.json");
  const nlohmann::json released = json_in("throughput.json");
  detail::Model model;
  detail::load_model(cache(), model);
  const auto key_of = [](const detail::ShapeClass& shape) {
    return shape.kind + ' ' + std::to_string(shape.size) + ' ' + std::to_string(shape.intensity);
  };
  nlohmann::json loaded{{"version", 1}};
  for (const auto& [worker, classes] : model.rates) {
    for (const auto& [shape, history] : classes) {
      for (const detail::Rates& each : history.samples)
        loaded["rates"][worker][key_of(shape)].push_back(
            {each.compute, each.upload, each.download, each.host, each.latency});
    }
  }
  for (const auto& [workers, classes] : model.times) {
    for (const auto& [shape, routes] : classes) {
      for (const auto& history : routes) loaded["times"][workers][key_of(shape)].push_back(history.samples);
    }
  }
  EXPECT_EQ(loaded, released);

  model.learn("another", {"f64", 1, 1}, {1e-9});
  detail::save_model(cache(), model);
  nlohmann::json saved = json_in("throughput.json");
  EXPECT_EQ(saved["rates"].erase("another"), 1);
  EXPECT_EQ(saved, released);
}

TEST_F(StoredFiles, ReleasedTuningIsUsed) {
  install_released("tuning.json");
  const nlohmann::json devices = json_in("tuning.json").at("devices");
  const std::string key = devices.begin().key();
  detail::Traits device;
  device.info.name = key.substr(0, key.find(" | "));
  device.info.platform = "Portable Computing Language";
  device.info.driver = key.substr(key.rfind(' ') + 1);
  const auto spec = detail::load_tuning(cache(), device, {Type::f32}).value_or(detail::KernelSpec{});
  EXPECT_EQ(nlohmann::json(spec.name), devices[key]["f32"]["kernel"]);
  EXPECT_EQ(nlohmann::json(spec.parameters), devices[key]["f32"]["parameters"]);
}

// The lock belongs to an open file, so threads contend for it as processes do.
TEST_F(StoredFiles, WritersAtOnceLoseNothing) {
  constexpr int writers = 4;
  constexpr int saves = 25;
  std::vector<std::jthread> threads(writers);
  for (int writer = 0; writer < writers; ++writer) {
    threads[writer] = std::jthread([&, writer] {
      for (int save = 0; save < saves; ++save) {
        detail::Model model;
        model.learn("worker", {"f64", writer, save}, {1e-9});
        detail::save_model(cache(), model);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(json_in("throughput.json")["rates"]["worker"].size(), writers * saves);
}

// The suspended one would overwrite the entry later, or lose its own.
TEST_F(StoredFiles, ATuningIsNotCalledStoredWhileAnotherWriterIsSuspended) {
  const auto save = [&] { return detail::save_tuning(cache(), {}, {Type::f32}, {}); };
  {
    detail::SystemLock suspended(cache());
    ASSERT_TRUE(suspended.try_lock());
    EXPECT_FALSE(save());
    EXPECT_FALSE(std::filesystem::exists(cache() / "tuning.json"));
  }
  EXPECT_TRUE(save());
}

TEST_F(StoredFiles, JobsWithoutEndFillNeitherTheModelNorTheFile) {
  detail::Model model;
  model.learn("worker", {"f64", 1, 1}, {1e-9});
  for (int job = 1; job <= 16'000; ++job) {
    const std::string kind = std::string(detail::job_prefix) + std::to_string(job);
    model.note_use_of(kind);
    model.learn("worker", {kind, 1, 1}, {1e-9});
    if (job % 1000 == 0) detail::save_model(cache(), model);
  }
  EXPECT_LT(model.rates["worker"].size(), 300);
  const nlohmann::json stored = json_in("throughput.json")["rates"]["worker"];
  EXPECT_LT(stored.size(), 600);
  EXPECT_TRUE(stored.contains("f64 1 1"));
  EXPECT_TRUE(stored.contains("job-16000 1 1"));
}

TEST(CacheFolder, ItsNameMayBeInAnyScript) {
  const TemporaryFolder folder;
  const std::u8string cache = (folder.path() / u8"矩阵 缓存").u8string();
  Context context(
      {.devices = "0", .split = Split::fixed(1), .cache = std::string(cache.begin(), cache.end())});
  Product<float> product(64, 64, 64);
  ASSERT_TRUE(product.run(context));
  ASSERT_TRUE(device_did(product.report, 1));
  EXPECT_TRUE(std::filesystem::exists(std::filesystem::path(cache) / "verdicts.json"));
}

}  // namespace
}  // namespace hetero::test
