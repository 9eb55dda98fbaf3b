// What the fault tests stand on: a mock device, a clock, a product that shows late access, and a fresh
// process.
#pragma once

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "faults/mock/mock.hpp"
#include "faults/watching.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {

using mock::Effect;
using mock::Platform;
using testing::HasSubstr;
using testing::Optional;
using testing::StartsWith;

inline const CallOptions half_each{.split = Split::fixed(0.5)};
inline const CallOptions all_on_device{.split = Split::fixed(1)};

// Makes these libraries the loader's drivers, in place of the mock. Only for a fresh process.
void use_drivers(const std::vector<std::string>& libraries);

// Prints what the running test has found wrong, and exits with 1 if there is anything.
[[noreturn]] void exit_with_verdict();

// Runs the function in a new process, which must exit with 0. Nothing there has started a driver.
#define EXPECT_IN_FRESH_PROCESS(...) \
  EXPECT_EXIT(((__VA_ARGS__)(), exit_with_verdict()), testing::ExitedWithCode(0), "")

// The library's time limits run on a clock that stands still, so no load on the machine can make one pass.
void advance_clock(double seconds);

// While this lives, that clock races whenever the mock is stuck.
class Impatience {
 public:
  Impatience();
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();
};

// While this lives, RLIMIT_AS or RLIMIT_DATA leaves so many bytes beyond what the process has.
class AddressSpaceLimit {
 public:
  AddressSpaceLimit(int resource, std::size_t spare_bytes);
  AddressSpaceLimit(const AddressSpaceLimit&) = delete;
  AddressSpaceLimit& operator=(const AddressSpaceLimit&) = delete;
  ~AddressSpaceLimit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

// Offers one device, and ends by requiring that no OpenCL object has leaked.
class OnMock : public testing::Test {
 protected:
  explicit OnMock(Platform platform = Platform::first) {
    mock::offer({{.platform = platform}});
    mock::take_tally();
  }

  void TearDown() override { EXPECT_TRUE(settles()); }

  // Once its contexts are gone, the device must come to hold nothing.
  static bool settles() {
    mock::heal();
    return eventually([] { return mock::live_objects() == 0 && mock::commands_in_flight() == 0; });
  }
};

// Each test runs with operands staged, as on a discrete GPU; read in place; and in mapped buffers, as on an
// integrated GPU.
class OnEachRoute : public OnMock, public testing::WithParamInterface<Platform> {
 protected:
  OnEachRoute() : OnMock(GetParam()) {}
  static bool in_place() { return GetParam() == Platform::named_pocl; }
  static bool has_link() { return GetParam() == Platform::first; }
};

#define TEST_ON_EACH_ROUTE(suite)                                                                          \
  INSTANTIATE_TEST_SUITE_P(, suite,                                                                        \
                           testing::Values(Platform::first, Platform::named_pocl, Platform::integrated),   \
                           [](const auto& route) {                                                         \
                             return route.index == 0 ? "Staged" : route.index == 1 ? "InPlace" : "Mapped"; \
                           })

// The first device does its part, once any rest that it was given is over.
template <class T = double>
testing::AssertionResult device_comes_to_work(Context& context) {
  context.trim();  // waits for a failed device's thread
  advance_clock(1000);
  Product<T> product(40, 40, 8, T(1), T(2));
  const auto exact = product.run(context, half_each);
  return exact ? device_did(product.report, 0.4) : exact;
}

// With its device built for double.
inline Context working_context(const std::string& options = "") {
  Context context = context_with("devices=0 " + options);
  EXPECT_TRUE(device_comes_to_work(context));
  return context;
}

// One run of a product, on copies that are made inaccessible when the call ends: a late read or write
// crashes the test. Keep it until the device has settled.
class SealedRun {
 public:
  explicit SealedRun(Product<double>& product)
      : product_(product), a_(product.a), b_(product.b), c_(product.before), result_(product.before) {}

  // Computes the product in some way.
  using Way = std::function<void(Context&, double alpha, MatrixView<double> a, MatrixView<double> b,
                                 double beta, MatrixView<double> c, const CallOptions&)>;
  static inline const Way in_one_call = [](Context& context, const auto&... arguments) {
    context.gemm(arguments...);
  };

  testing::AssertionResult run(Context& context, CallOptions call, const Way& way = in_one_call) {
    call.report = &product_.report;
    try {
      way(context, product_.alpha, a_.view, b_.view, product_.beta, c_.view, call);
    } catch (...) {
      seal();
      throw;
    }
    seal();
    return same(result_, product_.expected);
  }

  // A device that reads in place may still do so after it has been given up for silence.
  void allow_late_reads() { operand_access_ = PROT_READ; }

 private:
  struct Pages {
    explicit Pages(Matrix<double>& matrix)
        : bytes(matrix.storage().size() * sizeof(double)),
          view(static_cast<double*>(
                   mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
               matrix.view().rows(), matrix.view().cols(), matrix.view().ld(), matrix.view().layout()) {
      std::memcpy(view.data(), matrix.storage().data(), bytes);
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(view.data(), bytes); }

    void allow(int access) const { mprotect(view.data(), bytes, access); }

    std::size_t bytes;
    MatrixView<double> view;
  };

  void seal() {
    a_.allow(operand_access_);
    b_.allow(operand_access_);
    c_.allow(PROT_READ);
    std::memcpy(result_.view().data(), c_.view.data(), c_.bytes);
    c_.allow(PROT_NONE);
  }

  Product<double>& product_;
  Pages a_;
  Pages b_;
  Pages c_;
  Matrix<double> result_;
  int operand_access_ = PROT_NONE;
};

}  // namespace hetero::test
