// The library as a guest: forks, exits, signals and locales, each in a process of its own.
#include <dlfcn.h>
#include <sys/wait.h>

#include <csignal>
#include <hetero/job.hpp>
#include <set>
#include <sstream>

#include "faults/rig.hpp"
#include "opencl/api.hpp"

namespace hetero::test {
namespace {

class Process : public OnMock {
 protected:
  using Handlers = std::array<void (*)(int), 32>;

  static Handlers handlers() {
    Handlers all{};
    for (int number = 1; number < std::ssize(all); ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all[number] = action.sa_handler;
    }
    return all;
  }

  static Context on_pocl() {
    use_drivers({pocl_library()});
    return working_context("cache=off");
  }

  static void multiply_or_die(Context& context) {
    if (!Product<double>(200, 200, 200, -1, 2).run(context, half_each)) std::_Exit(2);
  }

  static std::set<std::string> kernel_files(const TemporaryFolder& cache) {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(cache.path() / "kernels"))
      names.insert(entry.path().filename());
    return names;
  }
};

TEST_F(Process, AForkedChildMultipliesOnTheCpu) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    std::optional<Context> context = working_context("cache=off threads=2");
    Product<double> product(200, 200, 200, -1, 2);
    EXPECT_TRUE(product.run(*context, half_each));
    // The forks come while another thread is inside a call, with locks held.
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) multiply_or_die(*context);
    });
    for (int i = 0; i < 10; ++i) {
      if (fork() == 0) {
        Context fresh = context_with("devices=0");
        for (Context* each : {&*context, &fresh}) {
          if (!product.run(*each, half_each) || product.report.workers[0].share != 1) std::_Exit(1);
        }
        context.reset();
        std::_Exit(0);
      }
      int status = -1;
      wait(&status);
      EXPECT_EQ(status, 0);
    }
    EXPECT_TRUE(product.run(*context, half_each));
    EXPECT_TRUE(device_did(product.report, 0.4));
  });
}

TEST_F(Process, AForkedChildExitsCleanly) {
  EXPECT_IN_FRESH_PROCESS([] {
    static Context context = on_pocl();
    if (fork() == 0) {
      multiply_or_die(context);
      std::exit(0);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  });
}

TEST_F(Process, AForkedChildInsideACallGetsAnError) {
  const auto child_is_told = [](const std::function<void(const std::function<void()>& fork_once)>& call) {
    pid_t child = -1;
    const std::string error = error_from([&] { call([&] { child = child < 0 ? fork() : child; }); });
    if (child == 0) std::_Exit(error.starts_with("stopped: the process forked") ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    return error.empty() && status == 0;
  };
  EXPECT_IN_FRESH_PROCESS([&] {
    Context context = working_context("cache=off");
    Product<double> product(200, 200, 200, -1, 2);
    // Before any work, and with a kernel in flight.
    for (const bool late : {false, true}) {
      EXPECT_TRUE(child_is_told([&](const auto& fork_once) {
        if (late) mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
        CallOptions call = half_each;
        call.progress = [&, parent = getpid()](double) {
          if (late && !mock::is_stuck()) return;
          fork_once();
          if (getpid() == parent) mock::heal();
        };
        EXPECT_TRUE(product.run(context, call));
      }));
    }
    EXPECT_TRUE(child_is_told([&, parent = getpid()](const auto& fork_once) {
      mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
      Matrix<double> c = product.before;
      Operation operation =
          context.gemm_async(-1.0, product.a.view(), product.b.view(), 2.0, c.view(), half_each);
      fork_once();
      if (getpid() == parent) mock::heal();
      operation.wait();
      EXPECT_TRUE(same(c, product.expected));
    }));
    Context alone = context_with("devices=none threads=1");
    std::vector<int> values(1000);
    EXPECT_TRUE(child_is_told([&](const auto& fork_once) {
      alone.run(
          {1000, "unused", "unused"}, [&](Part, int*) { fork_once(); }, out(values));
    }));
  });
}

TEST_F(Process, AnOperationCannotFailUnseen) {
  const auto fail_and = [](const std::function<void(Operation&)>& then) {
    Context context = context_with("devices=0");
    Product<double> product(200, 200, 200);
    Operation operation = context.gemm_async(1.0, product.a.view(), product.b.view(), 0.0,
                                             product.before.view(), {.split = Split::weighted({1, 1, 1, 1})});
    then(operation);
  };
  const char* message = "destroyed without wait.*split has 4 weights";
  EXPECT_DEATH(fail_and([](Operation&) {}), message);
  EXPECT_DEATH(fail_and([](Operation& operation) { operation = {}; }), message);
  EXPECT_DEATH(fail_and([](Operation& operation) { eventually([&] { return operation.done(); }); }), message);
  fail_and([](Operation& operation) { EXPECT_THROW(operation.wait(), Error); });
  fail_and([](Operation& operation) { operation.cancel(); });
  EXPECT_THROW(fail_and([](Operation&) { throw std::range_error("another"); }), std::range_error);
}

TEST_F(Process, ACallFromAnExitHandler) {
  static Context* context = nullptr;
  const auto at_exit = [] {
    multiply_or_die(*context);
    Context fresh = context_with("devices=all cache=off");
    multiply_or_die(fresh);
  };
  // Registered before the driver's own handlers, and after them.
  EXPECT_IN_FRESH_PROCESS([&] {
    std::atexit(at_exit);
    context = new Context(on_pocl());
    std::atexit(at_exit);
  });
}

TEST_F(Process, ExitsWhileADriverStarts) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    static Context context = context_with("devices=0 cache=off");
    Matrix<float> a(1000, 1000, 1);
    Matrix<float> c(1000, 1000, 2);
    Report report;
    context.gemm(1.0F, a.view(), a.view(), 0.0F, c.view(), {.report = &report});
    EXPECT_NE(report.workers.at(1).idle_reason, "no call has been large enough to start it");
  });
}

TEST_F(Process, ExitsWhileADriverHangs) {
  EXPECT_IN_FRESH_PROCESS([] {
    static const Impatience through_the_exit;
    static Context context = working_context("timeout=0.5");
    mock::inject({.effect = Effect::hang, .function = "clFlush"});
    multiply_or_die(context);
  });
}

TEST_F(Process, TheHostsSignalHandlersStay) {
  EXPECT_IN_FRESH_PROCESS([] {
    for (const int number : {SIGINT, SIGTERM, SIGSEGV, SIGFPE, SIGUSR1})
      std::signal(number, [](int) { std::_Exit(3); });
    Handlers before = handlers();
    const Context context = on_pocl();
    before[SIGFPE] = handlers()[SIGFPE];  // it is shared with the driver: see below
    EXPECT_TRUE(eventually([&] { return handlers() == before; }));
  });
}

TEST_F(Process, AHandlerThatALateLibrarySetsDuringADeviceCallStays) {
  EXPECT_IN_FRESH_PROCESS([] {
    void (*handler)(int) = nullptr;
    {
      Context context = working_context();
      mock::take_tally();
      mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
      CallOptions call = half_each;
      call.progress = [&](double) {
        if (handler != nullptr || mock::tally().strikes.empty()) return;
        handler = reinterpret_cast<void (*)(int)>(dlsym(dlopen("libgomp.so.1", RTLD_NOW), "omp_set_dynamic"));
        std::signal(SIGTERM, handler);
        mock::heal();
      };
      EXPECT_TRUE(Product<double>(200, 200, 200).run(context, call));
    }
    EXPECT_NE(handler, nullptr);
    EXPECT_EQ(handlers()[SIGTERM], handler);
  });
}

#if defined(__x86_64__)  // other processors do not trap
TEST_F(Process, DivisionByZeroTrapsInTheHostAndNotInAKernel) {
  const auto divide_in_both = [] {
    Context context = on_pocl();
    std::vector<int> values(100, 7);
    Report report;
    context.run(
        {100,
         "kernel void f(global int* x, int by) { x[get_global_id(0)] /= by + get_global_id(0) % 2; }",
         "f",
         0,
         {.report = &report, .split = Split::fixed(1)}},
        [](Part, int*, int) {}, in_out(values), 0);
    if (device_did(report, 1) && values[1] == 7) std::fputs("the kernel ran", stderr);
    asm volatile("div %0" ::"r"(0) : "eax", "edx");
  };
  EXPECT_EXIT((std::signal(SIGFPE, SIG_DFL), divide_in_both()), testing::KilledBySignal(SIGFPE),
              "the kernel ran");
  EXPECT_EXIT((std::signal(SIGFPE, [](int) { std::_Exit(3); }), divide_in_both()), testing::ExitedWithCode(3),
              "the kernel ran");
}
#endif

TEST_F(Process, PoclIsNotStartedUnlessItIsWanted) {
  const auto default_call_starts_pocl = [] {
    Context context = context_with("cache=off");
    context.prepare(Type::f64);
    EXPECT_TRUE(Product<double>(200, 200, 200).run(context));
    std::ostringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    return maps.str().find("libpocl-devices") != std::string::npos;
  };
  EXPECT_IN_FRESH_PROCESS([&] {
    use_drivers({pocl_library()});
    EXPECT_FALSE(default_call_starts_pocl());
    list_devices();
    EXPECT_TRUE(default_call_starts_pocl());
  });
  // With two platforms the loader would start it, and it would abort for want of threads.
  EXPECT_IN_FRESH_PROCESS([&] {
    use_drivers({pocl_library(), mock::library()});
    unsetenv("OCL_ICD_PLATFORM_SORT");
    mock::offer({});
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::size_t{1} << 60);
    ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);
    EXPECT_FALSE(default_call_starts_pocl());
    EXPECT_THAT(error_from([] { context_with("devices=gpu"); }), HasSubstr("leave no room to start"));
    EXPECT_EQ(std::getenv("OCL_ICD_PLATFORM_SORT"), nullptr) << "a change would race with the host's getenv";
  });
}

TEST_F(Process, UnderALimitOnAddressSpaceTheProgramKeepsNearlyAllOfIt) {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    EXPECT_IN_FRESH_PROCESS([&] {
      if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr) return;  // it maps memory of its own as it goes
      constexpr std::size_t mebibyte = 1 << 20;
      Product<double> product(300, 300, 300, -1, 2);
      const AddressSpaceLimit limit(resource, 500 * mebibyte);
      Context context = context_with("threads=4");
      context.prepare(Type::f64);
      EXPECT_TRUE(product.run(context));
      context.gemm_async(1.0, product.a.view(), product.b.view(), 0.0, product.before.view()).wait();
      EXPECT_THAT(mock::tally().calls, testing::IsEmpty());
      EXPECT_NE(mmap(nullptr, 480 * mebibyte, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED);
    });
  }
}

TEST_F(Process, AChildOfAHostThatUsedOpenClItselfMultipliesOnTheCpu) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    const cl::Context hosts_own(CL_DEVICE_TYPE_ALL);
    if (fork() == 0) {
      alarm(120);
      Context context = context_with("devices=all cache=off");
      multiply_or_die(context);
      std::_Exit(0);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  });
}

// Without this, the test above would prove nothing.
TEST_F(Process, TheDriverByItselfTakesSignalsOver) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    const Handlers before = handlers();
    const cl::Program program(cl::Context(CL_DEVICE_TYPE_ALL), "kernel void f() {}", true);
    EXPECT_NE(handlers(), before);
  });
}

TEST_F(Process, AGermanLocaleChangesNothing) {
  EXPECT_IN_FRESH_PROCESS([] {
    const TemporaryFolder locales;
    const std::string command = "localedef -i de_DE -f ISO-8859-1 " + (locales.path() / "de_DE").string();
    ASSERT_EQ(std::system(command.c_str()), 0);
    setenv("LOCPATH", locales.path().c_str(), 1);
    Product<double> product(1200, 40, 8);
    const TemporaryFolder english;
    const TemporaryFolder german;
    Context context = working_context(english.as_cache());
    EXPECT_TRUE(product.run(context, half_each));
    const std::string json = to_json(product.report);

    std::locale::global(std::locale("de_DE"));
    ASSERT_EQ(std::to_string(0.5), "0,500000");
    EXPECT_EQ(to_json(product.report), json);
    EXPECT_EQ(parse_options("split=0.25").split->device_share(), 0.25);
    working_context(german.as_cache());
    // A file's name is a hash of the source and the build options.
    EXPECT_EQ(kernel_files(german), kernel_files(english));
    // A prediction shows that the stored rates were read back.
    context = context_with("devices=0" + german.as_cache());
    Product<double> learned(40, 40, 8);
    EXPECT_TRUE(learned.run(context, half_each));
    EXPECT_NE(learned.report.predicted_seconds, std::nullopt);
    EXPECT_STREQ(std::setlocale(LC_NUMERIC, nullptr), "de_DE");
  });
}

}  // namespace
}  // namespace hetero::test
