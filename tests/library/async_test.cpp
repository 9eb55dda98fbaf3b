// Calls in flight.
#include <gmock/gmock.h>

#include <list>
#include <thread>

#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

template <class T>
struct Flight {
  Flight(Context& context, Index size, CallOptions call) : product(size, size + 7, 60, T(-1), T(2)) {
    call.report = &product.report;
    operation = context.gemm_async(T(-1), product.a.view(), product.b.view(), T(2), c.view(), call);
  }

  testing::AssertionResult is_exact() {
    operation.wait();
    return same(c, product.expected);
  }

  Product<T> product;
  Matrix<T> c = product.before;
  Operation operation;
};

template <class T>
class AsyncOf : public testing::Test {};
TYPED_TEST_SUITE(AsyncOf, AllTypes);

TYPED_TEST(AsyncOf, ManyAtOnceAreExact) {
  std::list<Flight<TypeParam>> calls;
  for (Index size = 10; size < 300; size += 30)
    calls.emplace_front(device_context(), size, CallOptions{.split = Split::fixed(0.5)});
  for (auto& call : calls) {
    EXPECT_TRUE(call.is_exact());
    EXPECT_TRUE(device_did(call.product.report, 0.4));
  }
}

TEST(Async, GoesOnWithoutItsCallerAndOutlivesItsContext) {
  std::optional<Context> context = context_with("devices=none threads=1");
  Flight<double> polled(*context, 300, {});
  while (!polled.operation.done()) std::this_thread::yield();
  EXPECT_TRUE(same(polled.c, polled.product.expected));

  Flight<double> dropped(*context, 300, {});
  dropped.operation = {};
  EXPECT_TRUE(same(dropped.c, dropped.product.expected));

  Flight<double> orphan(*context, 300, {});
  context.reset();
  EXPECT_TRUE(orphan.operation.done());
  EXPECT_TRUE(orphan.is_exact());
}

TEST(Async, BadArgumentsThrowAtOnceAndLaterErrorsFromWait) {
  Matrix<double> a(200, 200, 1);
  Matrix<double> c(200, 200, 2);
  const auto start = [&](MatrixView<double> result, const CallOptions& call) {
    return device_context().gemm_async(1.0, a.view(), a.view(), 0.0, result, call);
  };
  EXPECT_THAT(error_from([&] { start(a.view(), {}); }),
              testing::StartsWith("invalid_argument: C overlaps A"));
  EXPECT_THAT(error_from([&] { start(c.view(), {.split = Split::fixed(2)}); }),
              testing::StartsWith("invalid_option"));
  Operation operation = start(c.view(), {.split = Split::weighted({1, 1, 1, 1})});
  EXPECT_THAT(error_from([&] { operation.wait(); }), testing::HasSubstr("split has 4 weights"));
  std::stop_source stop;
  stop.request_stop();
  operation = start(c.view(), {.stop = stop.get_token()});
  EXPECT_THAT(error_from([&] { operation.wait(); }), testing::StartsWith("stopped"));
}

TEST(Async, ACallThatConflictsWithOneFlightIsRefused) {
  Matrix<double> memory(40, 40, 1);
  // Blocks in one column of blocks lie between each other's lines.
  const auto block = [&](Index index) { return memory.view().block(8 * index, 0, 8, 8); };
  Context& context = device_context();
  const auto errors = [&](Index a, Index c) {
    std::string blocking = error_from([&] { context.gemm(1.0, block(a), block(a), 0.0, block(c)); });
    EXPECT_EQ(error_from([&] { context.gemm_async(1.0, block(a), block(a), 0.0, block(c)).wait(); }),
              blocking);
    return blocking;
  };
  Operation first = context.gemm_async(1.0, block(0), block(0), 0.0, block(1));
  EXPECT_THAT(errors(2, 1), testing::HasSubstr("the result overlaps a matrix of an operation in flight"));
  EXPECT_THAT(errors(2, 0), testing::HasSubstr("the result overlaps a matrix of an operation in flight"));
  EXPECT_THAT(errors(1, 2), testing::HasSubstr("overlaps the result of an operation in flight"));
  EXPECT_EQ(errors(0, 2), "");
  first.wait();
  EXPECT_EQ(errors(1, 0), "");
}

TEST(Async, ProgressRisesToOneOnTheWaitingThread) {
  for (const bool let_it_finish : {false, true}) {
    std::vector<double> parts;
    const auto progress = [&, waiter = std::this_thread::get_id()](double part) {
      EXPECT_EQ(std::this_thread::get_id(), waiter);
      parts.push_back(part);
    };
    Flight<double> call(device_context(), 400, {.split = Split::fixed(0.5), .progress = progress});
    while (let_it_finish && !call.operation.done()) std::this_thread::yield();
    EXPECT_TRUE(call.is_exact());
    call.operation.wait();
    EXPECT_TRUE(std::ranges::is_sorted(parts));
    EXPECT_EQ(std::ranges::count(parts, 1.0), 1);
  }
}

}  // namespace
}  // namespace hetero::test
