// The host's threads: many at once, inside oneTBB, on one core, on a small stack; and calls without number.
#include <dlfcn.h>
#include <pthread.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>

#include <hetero/job.hpp>
#include <latch>

#include "faults/probes.hpp"
#include "faults/rig.hpp"
#include "platform/cores.hpp"

namespace hetero::test {
namespace {

class Threads : public OnMock {
 protected:
  static void together(int count, const std::function<void(int)>& function) {
    std::latch start(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) {
      threads.emplace_back([&, index] {
        start.arrive_and_wait();
        function(index);
      });
    }
  }

  // The size differs with `index`, so that no call can pass with another's result.
  template <class T = double>
  static void expect_shared_call(Context& context, int index) {
    Product<T> product(150 + index, 160, 170, T(-1), T(2));
    EXPECT_TRUE(product.run(context, half_each));
    EXPECT_TRUE(device_did(product.report, 0.4));
  }

  // The job ends only once another thread has come, and that one must be free to use a second core.
  static void expect_a_second_core(Context& context) {
    std::atomic<int> helpers_cores = 0;
    std::vector<int> unused(1000);
    Report report;
    const auto function = [&, caller = std::this_thread::get_id()](Part, int*) {
      cpu_set_t set{};
      sched_getaffinity(0, sizeof set, &set);
      if (std::this_thread::get_id() != caller) helpers_cores = CPU_COUNT(&set);
      if (!eventually([&] { return helpers_cores > 0; })) helpers_cores = 1;
    };
    context.run({1000, "unused", "unused", 0, {.report = &report}}, function, out(unused));
    EXPECT_GT(helpers_cores, 1);
    EXPECT_GT(report.workers.at(0).units, 1);
  }
};

TEST_F(Threads, AMainThreadThatOpenMpPinnedLeavesUsAllCores) {
  if (detail::allowed_cores() < 2) GTEST_SKIP() << "it needs two cores";
  EXPECT_IN_FRESH_PROCESS([] {
    setenv("OMP_PROC_BIND", "true", 1);
    ASSERT_NE(dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL), nullptr);
    cpu_set_t set{};
    sched_getaffinity(0, sizeof set, &set);
    ASSERT_EQ(CPU_COUNT(&set), 1);
    Context context = context_with("devices=none");
    expect_a_second_core(context);
  });
}

TEST_F(Threads, TheHostsTbbLimitHoldsOnlyWhileItLasts) {
  if (detail::allowed_cores() < 2) GTEST_SKIP() << "it needs two cores";
  Context context = context_with("devices=none");
  {
    const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
    Product<double> product(200, 200, 200);
    EXPECT_TRUE(product.run(context));
    EXPECT_EQ(product.report.workers.at(0).units, 1);
  }
  expect_a_second_core(context);
}

TEST_F(Threads, EightMakeTheirFirstCallAtOnceOnTwoContexts) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    std::array contexts{context_with("devices=all cache=off"), context_with("devices=all cache=off")};
    together(8, [&](int index) {
      index < 4 ? expect_shared_call<double>(contexts[index % 2], index)
                : expect_shared_call<float>(contexts[index % 2], index);
    });
  });
}

TEST_F(Threads, CallsInsideTheHostsParallelFor) {
  Context context = working_context("threads=4");
  tbb::parallel_for(0, 16, [&](int index) {
    expect_shared_call(context, index);
    EXPECT_TRUE(Product<double>(200, 200, 200).run(context));
  });
}

TEST_F(Threads, ACallFromTheProgressCallback) {
  Context context = working_context();
  int inner_calls = 0;
  CallOptions call = half_each;
  call.progress = [&](double) {
    inner_calls += Product<double>(150, 150, 150).run(context, half_each) ? 1 : -100;
  };
  EXPECT_TRUE(Product<double>(200, 200, 200).run(context, call));
  EXPECT_GE(inner_calls, 2);
}

TEST_F(Threads, OneAllowedCore) {
  EXPECT_IN_FRESH_PROCESS([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    for (const char* options : {"", "threads=8"}) {
      Context context = working_context(options);
      expect_shared_call(context, 0);
    }
    Context context = context_with("devices=none");
    Product<double> product(200, 200, 200);
    EXPECT_TRUE(product.run(context));
    EXPECT_EQ(product.report.workers[0].units, 1);
  });
}

TEST_F(Threads, AStackOf128KiB) {
  EXPECT_IN_FRESH_PROCESS([] {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, 128 << 10), 0);
    const auto calls = [](void*) -> void* {
      Context context = working_context("check=on");
      expect_shared_call(context, 0);
      EXPECT_TRUE(Product<std::complex<double>>(20, 20, 20).run(context));
      return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, calls, nullptr), 0);
    pthread_join(thread, nullptr);
  });
}

TEST_F(Threads, WhenNoThreadCanBeStartedTheCpuWorks) {
  EXPECT_IN_FRESH_PROCESS([] {
    Context searched = context_with("devices=0 threads=1");
    Context unsearched = context_with("devices=all threads=1");
    // No address space holds a stack with such a guard.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, std::size_t{1} << 60);
    ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);

    EXPECT_EQ((std::vector<double, PinnedAllocator<double>>(10, 7, searched).back()), 7);
    Product<double> product(200, 200, 200, -1, 2);
    EXPECT_TRUE(product.run(searched, half_each));
    EXPECT_THAT(product.report.workers.at(1).failure, Optional(HasSubstr("no thread could be started")));
    unsearched.prepare(Type::f64);
    EXPECT_TRUE(product.run(unsearched));
    EXPECT_THAT(error_from(list_devices), StartsWith("out_of_memory: no thread could be started"));
  });
}

TEST_F(Threads, TinyProductsTakeNoLockAndAllocateNothing) {
  Context context = working_context();
  const long locks_before = locks_so_far();
  expect_shared_call(context, 0);
  ASSERT_GT(locks_so_far(), locks_before);
  together(12, [&](int) {
    Product<double> product(8, 8, 8);
    const std::pair before{locks_so_far(), allocations_so_far()};
    for (int i = 0; i < 1000; ++i)
      context.gemm(1.0, product.a.view(), product.b.view(), 0.0, product.before.view());
    EXPECT_EQ(std::pair(locks_so_far(), allocations_so_far()), before);
    EXPECT_TRUE(same(product.before, product.expected));
  });
}

// Time is flat if the work is: each call makes as many driver calls and allocations as the one before.
TEST_F(Threads, TenThousandDeviceCallsCostTheSameThroughout) {
  Context context = working_context("cache=off");
  Product<double> product(8, 8, 8, -1, 2);
  struct Batch {
    long launches;
    long allocations;
    long objects;
    double heap;
  };
  std::vector<Batch> batches(10);
  for (Batch& batch : batches) {
    mock::take_tally();
    const long allocations = allocations_so_far();
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(product.run(context, all_on_device));
    ASSERT_TRUE(device_did(product.report, 0.999));
    batch = {mock::tally().calls["clEnqueueNDRangeKernel"], allocations_so_far() - allocations,
             mock::live_objects(), heap_bytes()};
  }
  EXPECT_EQ(batches[9].launches, batches[1].launches);
  EXPECT_LE(batches[9].allocations, batches[1].allocations * 11 / 10);
  EXPECT_LE(batches[9].objects, batches[1].objects + 4);
  // 8 bytes for each call.
  EXPECT_LE(batches[9].heap, batches[1].heap + 64'000);
}

}  // namespace
}  // namespace hetero::test
