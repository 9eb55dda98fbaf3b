// Usage: hetero_soak [SECONDS [DRIVER [SEED]]]
// Random calls from several threads, on devices that fail at random. Exits with 1 on a wrong result, a
// leaked OpenCL object or growing memory. DRIVER is the OpenCL library behind the mock; by default, PoCL.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <numeric>

#include "faults/mock/mock.hpp"
#include "faults/watching.hpp"
#include "support/contexts.hpp"
#include "support/random_call.hpp"

namespace hetero::test {
namespace {

using mock::Effect;

constexpr int calling_threads = 4;
constexpr int calls_per_thread = 12;  // in one round

[[noreturn]] void fail(const std::string& what) {
  std::printf("FAILED: %s\n", what.c_str());
  std::fflush(stdout);
  std::_Exit(1);
}

double resident_bytes() {
  malloc_trim(0);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * double(sysconf(_SC_PAGESIZE));
}

// Each round makes two contexts and destroys them; a third lasts, so that its device rests and returns.
class Soak {
 public:
  Soak(unsigned seed, std::string cache) : random_(seed), cache_(std::move(cache)) {
    mock::offer({{.name = "guarded"},
                 {.name = "lasting"},
                 {.name = "staged"},
                 {.name = "in place", .platform = mock::Platform::named_pocl}});
    // A small cap, since the buffers that it keeps would hide a leak.
    lasting_ = context_with("devices=1 device_memory=8M" + cache_);
    for (const Type type : {Type::f32, Type::f64, Type::c64, Type::c128}) lasting_.prepare(type);
  }

  void run_round() {
    {
      // Only this one can survive a device that falls silent or computes wrongly.
      Context guarded = context_with("devices=0 check=on timeout=3" + random_options());
      Context pair = context_with("devices=2,3" + random_options());
      inject_faults();
      std::vector<std::jthread> threads;
      threads.reserve(calling_threads);
      for (int i = 0; i < calling_threads; ++i)
        threads.emplace_back([&, seed = unsigned(random_())] {
          make_calls({&guarded, &pair, &lasting_}, seed);
        });
      threads.clear();
      mock::heal();
    }
    for (const char* device : {"guarded", "staged", "in place"}) {
      if (!eventually([&] { return mock::live_objects(device) == 0; }))
        fail(std::to_string(mock::live_objects(device)) + " OpenCL objects are left on the device " + device);
    }
    heap_.push_back(heap_bytes());
    resident_.push_back(resident_bytes());
  }

  void conclude() const {
    auto strikes = mock::tally().strikes;
    std::printf("%zu rounds, %ld calls: %ld stopped, and all others exact\n", heap_.size(), calls_.load(),
                stopped_.load());
    std::printf("devices worked in %ld calls, and were reported as failed or resting in %ld\n",
                with_device_.load(), with_failure_.load());
    std::printf(
        "faults: %ld errors, %ld bad events, %ld failed builds, %ld wrong numbers, %ld hangs, %ld stalls\n",
        strikes[Effect::error], strikes[Effect::bad_event], strikes[Effect::build_failure],
        strikes[Effect::wrong_number], strikes[Effect::hang], strikes[Effect::stalled_event]);
    if (with_device_ == 0) fail("no device did any work");
    const bool heap_is_flat = is_flat("heap", heap_);
    if (!is_flat("resident", resident_) || !heap_is_flat) fail("memory has grown");
  }

 private:
  unsigned pick(unsigned count) { return random_() % count; }

  std::string random_options() {
    return cache_ + std::array{"", "", "device_memory=2M", "device_memory=8M"}[pick(4)] +
           std::array{"", " threads=1", " threads=3"}[pick(3)];
  }

  void inject_faults() {
    for (const char* device : {"guarded", "lasting", "staged", "in place"}) {
      const unsigned kind = pick(8);
      if (kind < 4) mock::inject({.device = device, .after = pick(2500), .times = 1 + pick(2)});
      if (kind == 4 || kind == 5)
        mock::inject({.effect = Effect::bad_event, .device = device, .after = pick(80)});
      if (kind == 6) mock::inject({.effect = Effect::build_failure, .device = device, .times = mock::always});
    }
    // These bytes are a huge number in either precision.
    mock::inject(
        {.effect = Effect::wrong_number, .device = "guarded", .after = pick(30), .text = "KKKKKKKK"});
    const unsigned kind = pick(16);
    if (kind == 0) mock::inject({.effect = Effect::hang, .device = "guarded", .after = pick(1000)});
    if (kind == 1) mock::inject({.effect = Effect::stalled_event, .device = "guarded", .after = pick(40)});
  }

  void make_calls(const std::array<Context*, 3>& contexts, unsigned seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < calls_per_thread; ++i) {
      Context& context = *contexts[random() % contexts.size()];
      const unsigned call_seed = random();
      switch (random() % 4) {
        case 0: make_call<float>(context, call_seed); break;
        case 1: make_call<double>(context, call_seed); break;
        case 2: make_call<std::complex<float>>(context, call_seed); break;
        default: make_call<std::complex<double>>(context, call_seed);
      }
    }
  }

  template <class T>
  void make_call(Context& context, unsigned seed) {
    RandomCall call(seed, seed % 16 == 0 ? 1e8 : 1e7);
    Report report;
    std::stop_source stop;
    CallOptions options{.report = &report, .stop = stop.get_token()};
    if (seed % 3 != 0) options.split = call.fixed_split(0.2);
    if (seed % 11 == 0) options.progress = [&](double) { stop.request_stop(); };
    ++calls_;
    try {
      const auto exact = call.check_on<T>(context, options);
      if (!exact) fail(exact.message() + (", call seed " + std::to_string(seed)) + ": " + to_json(report));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::stopped || !stop.stop_requested()) fail(error.what());
      ++stopped_;
      return;
    }
    double share = 0;
    for (const WorkerReport& worker : report.workers) share += worker.share;
    if (std::abs(share - 1) > 1e-9) fail("the shares do not add up to 1: " + to_json(report));
    with_device_ += report.workers[0].share < 1 - 1e-9 ? 1 : 0;
    with_failure_ += std::ranges::any_of(report.workers, [](const auto& w) { return w.failure.has_value(); });
  }

  // The first half of the run may fill caches, the drivers' among them.
  static bool is_flat(const char* name, const std::vector<double>& samples) {
    constexpr double mebibyte = 1 << 20;
    constexpr double tolerance = 32;
    if (samples.size() < 40) {
      std::printf("%s memory: too few rounds to judge\n", name);
      return true;
    }
    std::array<double, 4> medians{};
    for (std::size_t quarter = 0; quarter < 4; ++quarter) {
      std::vector part(samples.begin() + Index(samples.size() * quarter / 4),
                       samples.begin() + Index(samples.size() * (quarter + 1) / 4));
      std::ranges::sort(part);
      medians[quarter] = part[part.size() / 2] / mebibyte;
    }
    std::printf("%s memory, median of each quarter: %.1f, %.1f, %.1f, %.1f MiB\n", name, medians[0],
                medians[1], medians[2], medians[3]);
    return medians[3] <= std::max(medians[0], medians[1]) + tolerance;
  }

  std::mt19937 random_;
  std::string cache_;
  Context lasting_;
  std::atomic<long> calls_{0};
  std::atomic<long> stopped_{0};
  std::atomic<long> with_device_{0};
  std::atomic<long> with_failure_{0};
  std::vector<double> heap_;
  std::vector<double> resident_;
};

}  // namespace
}  // namespace hetero::test

int main(int argc, char** argv) {
  using namespace hetero::test;
  const double seconds = argc > 1 ? std::atof(argv[1]) : 60;
  if (!(seconds > 0) || argc > 4) {
    std::fputs("usage: hetero_soak [SECONDS [DRIVER [SEED]]]\n", stderr);
    return 2;
  }
  const std::string driver = argc > 2 ? argv[2] : pocl_library();
  const unsigned seed = argc > 3 ? std::strtoul(argv[3], nullptr, 10) : std::random_device{}();
  std::printf("%g s on %s, seed %u\n", seconds, driver.c_str(), seed);
  std::fflush(stdout);
  // Each further arena keeps its own freed pages, which would look like growth.
  mallopt(M_ARENA_MAX, 1);
  unsetenv("HETERO_OPTIONS");
  const TemporaryFolder folder;
  hetero::mock::install(folder.path(), driver);
  Soak soak(seed, folder.as_cache());
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (std::chrono::steady_clock::now() < end) soak.run_round();
  soak.conclude();
}
