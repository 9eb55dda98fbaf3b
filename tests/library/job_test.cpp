// Users' own kernels.
#include <gmock/gmock.h>

#include <hetero/job.hpp>
#include <numeric>

#include "ops/job/job_check.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Record {
  std::int32_t count;
  float weight;
  std::int64_t index;
};

// Uses every kind of array, and is wrong if any index is done twice, or not at all.
constexpr const char* mixing_source = R"(
typedef struct { int count; float weight; long index; } Record;
kernel void mix_up(global const int* table, int factor, global const int2* pairs, global Record* records, global int* triples) {
  const size_t i = get_global_id(0);
  records[i].count += 1;
  records[i].index = hetero_index();
  for (int j = 0; j < 3; ++j) triples[3 * i + j] = table[(hetero_index() + j) % 7] * factor + pairs[i].x - pairs[i].y;
})";

void mix_up(Part part, const int* table, int factor, const int* pairs, Record* records, int* triples) {
  for (Index i = 0; i < part.size; ++i) {
    records[i].count += 1;
    records[i].index = part.first + i;
    for (int j = 0; j < 3; ++j)
      triples[3 * i + j] = table[(part.first + i + j) % 7] * factor + pairs[2 * i] - pairs[2 * i + 1];
  }
}

using MixUp = std::function<decltype(mix_up)>;

Report check_mixing(Context& context, Index size, const Split& split, Index misalignment = 0,
                    const MixUp& function = mix_up) {
  const std::array table{2, 3, 5, 7, 11, 13, 17};
  std::vector<int> storage(2 * size + 1);
  const auto pairs = std::span(storage).subspan(misalignment);
  for (Index i = 0; i < size; ++i) pairs[2 * i] = int(i);
  std::vector<Record> records(size + 1, {5, 0.5F, -1});
  std::vector<int> triples(3 * size + 1, -1);
  Report report;
  context.run({size, mixing_source, "mix_up", 0, {.report = &report, .split = split}}, function, whole(table),
              10, in(pairs, 2), in_out(records), out(triples, 3));
  Index wrong = 0;
  for (Index i = 0; i < size; ++i)
    wrong += records[i].count != 6 || records[i].weight != 0.5F || records[i].index != i;
  for (Index at = 0; at < 3 * size; ++at) wrong += triples[at] != 10 * table[(at / 3 + at % 3) % 7] + at / 3;
  EXPECT_EQ(wrong, 0) << "of " << size;
  EXPECT_EQ(records.back().count, 5);
  EXPECT_EQ(triples.back(), -1);
  return report;
}

TEST(Jobs, AnySizeAndSplitGiveEachIndexOnce) {
  for (const Index size : {0, 1, 2, 127, 1000, 300'001}) {
    for (const double share : {0.0, 0.5, 1.0}) {
      const Report report = check_mixing(device_context(), size, Split::fixed(share), size % 2);
      EXPECT_EQ(report.m, size);
      if (share > 0 && size > 1) {
        EXPECT_TRUE(device_did(report, share - 0.01));
      }
    }
    check_mixing(device_context(), size, Split::automatic());
  }
  Context cpu = context_with("devices=none");
  EXPECT_EQ(check_mixing(cpu, 1000, Split::automatic()).workers.at(0).share, 1);
}

TEST(Jobs, DataLargerThanTheDeviceStreamsThroughIt) {
  Context context = context_with("devices=0 device_memory=1M cache=off");
  std::atomic<bool> has_begun = false;
  const Report first = check_mixing(context, 1'000'000, Split::automatic(), 0, [&](auto... arguments) {
    if (!has_begun.exchange(true)) let_the_device_begin(context);
    mix_up(arguments...);
  });
  EXPECT_TRUE(device_did(first, 0));
  EXPECT_EQ(first.predicted_seconds, std::nullopt);
  const Report second = check_mixing(context, 1'000'000, Split::fixed(1));
  EXPECT_TRUE(device_did(second, 1));
  EXPECT_GT(second.predicted_seconds.value_or(0), 0) << "the first call should have taught the model";
}

TEST(Jobs, AWholeArrayThatDoesNotFitLeavesTheDeviceOut) {
  Context context = context_with("devices=0 device_memory=1M");
  const std::vector<int> table(1 << 20, 4);
  std::vector<int> result(100);
  Report report;
  context.run(
      {100,
       "kernel void first(global const int* t, global int* r) { r[get_global_id(0)] = t[0]; }",
       "first",
       0,
       {.report = &report}},
      [](Part part, const int* t, int* r) { std::fill_n(r, part.size, t[0]); }, whole(table), out(result));
  EXPECT_THAT(result, testing::Each(4));
  EXPECT_THAT(report.workers.at(1).idle_reason.value_or(""), HasSubstr("do not fit"));
}

// Joining stretches is associative but not commutative, so any gap, overlap or change of order shows.
TEST(Jobs, ReductionsJoinInTheOrderOfTheRange) {
  struct Stretch {
    std::int64_t begin;
    std::int64_t end;
  };
  constexpr const char* source = R"(
    typedef struct { long begin, end; } Stretch;
    kernel void span_of(global Stretch* stretches, global int* counts) {
      local long indexes[32];
      indexes[get_local_id(0)] = hetero_index();
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) != 5) return;
      stretches[get_group_id(0)] = (Stretch){indexes[0], indexes[31] + 1};
      counts[get_group_id(0)] = get_local_size(0);
    })";
  const auto join = [](Stretch left, Stretch right) {
    if (left.begin < 0) return right;
    return Stretch{left.begin, left.end == right.begin ? right.end : -7};
  };
  const auto function = [](Part part, Stretch& stretch, int& count) {
    stretch = {part.first, part.first + part.size};
    count += int(part.size);
  };
  for (const Index size : {0, 31, 64, 1'000'003}) {
    for (const Split& split : {Split::fixed(0.4), Split::fixed(1), Split::automatic()}) {
      Stretch stretch{9, 9};
      int count = 9;
      Report report;
      device_context().run({size, source, "span_of", 32, {.report = &report, .split = split}}, function,
                           hetero::reduce(stretch, {-1, 0}, join), hetero::reduce(count, 0, std::plus{}));
      EXPECT_EQ(stretch.begin, size == 0 ? -1 : 0);
      EXPECT_EQ(stretch.end, size);
      EXPECT_EQ(count, size);
      if (size >= 64 && !split.is_automatic()) {
        EXPECT_TRUE(device_did(report, 0.39));
        EXPECT_NEAR(report.workers[0].share + report.workers[1].share, 1, 1e-9);
      }
    }
  }
}

TEST(Jobs, IndexesBeyond32BitsReachTheKernel) {
  constexpr Index size = (Index{1} << 33) + 4096;
  constexpr const char* source = R"(
    kernel void last_of(global long* last) {
      if (get_local_id(0) == 63) last[get_group_id(0)] = hetero_index();
    })";
  std::int64_t last = 0;
  Report report;
  // The smaller share is cut from the far end.
  device_context().run(
      {size, source, "last_of", 64, {.report = &report, .split = Split::fixed(1e-6)}},
      [](Part part, std::int64_t& index) { index = part.first + part.size - 1; },
      hetero::reduce(last, 0, [](auto, auto right) { return right; }));
  EXPECT_EQ(last, size - 1);
  EXPECT_TRUE(device_did(report, 0));
}

TEST(Jobs, AScalarKeepsItsValueWhenTheJobOverwritesTheOriginal) {
  constexpr const char* source =
      "typedef uint uint32; kernel void divide(global uint32* x, uint32 by) { x[get_global_id(0)] /= by; }";
  const auto divide = [](Part part, unsigned* x, const unsigned& by) {
    for (Index i = 0; i < part.size; ++i) x[i] /= by;
  };
  for (const double share : {0.0, 0.3}) {
    std::vector<unsigned> values(10'000, 6);
    device_context().run({10'000, source, "divide", 0, {.split = Split::fixed(share)}}, divide,
                         in_out(values), values[0]);
    EXPECT_THAT(values, testing::Each(1));
  }
}

constexpr const char* stencil_source = R"(
kernel void spread(global const int* a, long n, global int* sums) {
  const size_t i = get_global_id(0);
  sums[i] = (hetero_index() >= 2 ? a[2 * i - 4] : 0) + (hetero_index() + 2 < n ? 3 * a[2 * i + 5] : 0);
})";

// The array is longer than the range, and the last indexes read that part too.
template <class Wrap>
Report check_stencil(Context& context, Index size, double share, Wrap wrap) {
  const Index indexes = size + 1;
  std::vector<int> a(2 * indexes);
  std::iota(a.begin(), a.end(), 1);
  const auto function = [](Part part, const int* values, std::int64_t n, int* sums) {
    for (Index i = 0; i < part.size; ++i)
      sums[i] = (part.first + i >= 2 ? values[2 * i - 4] : 0) +
                (part.first + i + 2 < n ? 3 * values[2 * i + 5] : 0);
  };
  std::vector<int> sums(size);
  Report report;
  context.run({size, stencil_source, "spread", 0, {.report = &report, .split = Split::fixed(share)}},
              function, wrap(a), indexes, out(sums));
  Index wrong = 0;
  for (Index i = 0; i < size; ++i)
    wrong += sums[i] != (i >= 2 ? 2 * i - 3 : 0) + (i + 2 < indexes ? 6 * i + 18 : 0);
  EXPECT_EQ(wrong, 0) << "of " << size;
  return report;
}

TEST(Jobs, AStencilReadsItsHalo) {
  const auto with_halo = [](const auto& a) { return in(a, 2, 2); };
  Context checked = context_with("devices=0 check=on");
  for (Context* context : {&device_context(), &checked}) {
    for (const Index size : {4, 1001, 300'000}) {
      for (const double share : {0.25, 1.0})
        EXPECT_TRUE(device_did(check_stencil(*context, size, share, with_halo), share - 0.01));
    }
  }
}

TEST(Jobs, TheCheckFindsAMissingHalo) {
  Context context = context_with("devices=0 check=on");
  // The smaller share is cut from the far end, and the CPU's indexes lie before it.
  const Report report = check_stencil(context, 1000, 0.25, [](const auto& a) { return in(a, 2, 1); });
  EXPECT_THAT(report.workers.at(1).failure.value_or(""), HasSubstr("needs in(array, per_index, halo)"));
}

TEST(Jobs, TheCheckAllowsForRoundingAndNoMore) {
  const auto agree = [](auto kernels, auto functions) {
    const std::array<detail::JobArgument, 1> argument{out(functions).argument};
    const auto parameter = detail::checked_parameters({1, "-", "-"}, argument).at(0);
    return detail::agree(parameter, reinterpret_cast<const std::byte*>(kernels.data()), parameter.data,
                         sizeof kernels);
  };
  EXPECT_TRUE(agree(std::array{1.0001F, 1e-7F}, std::array{1.0F, 0.0F}));
  EXPECT_FALSE(agree(std::array{1.01, 0.0}, std::array{1.0, 0.0}));
  EXPECT_FALSE(agree(std::array{not_a_number<float>}, std::array{1.0F}));
  EXPECT_FALSE(agree(std::array{1 << 30 | 1}, std::array{1 << 30}));
  EXPECT_TRUE(agree(std::array{Record{5, 1.0001F, 9}}, std::array{Record{5, 1, 9}}));
  EXPECT_FALSE(agree(std::array{Record{5, 1, 8}}, std::array{Record{5, 1, 9}}));
}

TEST(Jobs, AReductionsSlotStartsAsItsIdentity) {
  constexpr const char* source =
      "kernel void least(global const int* x, global int* found) {"
      "  atomic_min(found + get_group_id(0), x[get_global_id(0)]); }";
  const auto least = [](int x, int y) { return std::min(x, y); };
  Context checked = context_with("devices=0 check=on");
  // The second run meets the first one's results in the buffers.
  for (Context* context : {&device_context(), &device_context(), &checked}) {
    static int offset = 0;
    std::vector<int> values(64'000);
    std::iota(values.rbegin(), values.rend(), offset += 100'000);
    int found = 0;
    Report report;
    context->run(
        {64'000, source, "least", 32, {.report = &report, .split = Split::fixed(1)}},
        [&](Part part, const int* x, int& sum) { sum = std::accumulate(x, x + part.size, sum, least); },
        in(values), hetero::reduce(found, 1 << 30, least));
    EXPECT_EQ(found, offset);
    EXPECT_TRUE(device_did(report, 1));
  }
}

TEST(Jobs, AKernelSeesOneDimensionOfTheWholeSize) {
  constexpr const char* source = R"(
    kernel void sizes(global long* seen) {
      seen[get_global_id(0) + get_global_id(1) + get_global_id(2) + get_global_offset(1)] =
          get_global_size(0) * get_global_size(1) * get_work_dim() + 1000000 * get_num_groups(0);
    })";
  for (const Index size : {6400, 640}) {
    std::vector<std::int64_t> seen(size);
    const Index right = size + 1'000'000 * (size / 16);
    Report report;
    device_context().run(
        {size, source, "sizes", 16, {.report = &report, .split = Split::fixed(0.4)}},
        [&](Part part, std::int64_t* to) { std::fill_n(to, part.size, right); }, out(seen));
    EXPECT_THAT(seen, testing::Each(right));
    EXPECT_TRUE(device_did(report, 0.39));
  }
}

class JobErrors : public testing::Test {
 protected:
  template <class... Arguments>
  std::string error_for(const std::string& parameters, int group_size, const Arguments&... arguments) {
    const Job job{8, "typedef struct { float a; double b; } Padded;\nkernel void k(" + parameters + ") {}",
                  "k", group_size};
    return error_from([&] {
      device_context().run(
          job, [](Part, auto&&...) { ADD_FAILURE() << "it ran"; }, arguments...);
    });
  }

  std::vector<float> x = std::vector<float>(8);
  std::vector<float> y = std::vector<float>(8);
};

TEST_F(JobErrors, ABuildErrorHasTheUsersOwnLineNumbers) {
  const auto run = [&](const char* source, const char* name) {
    return error_from([&] {
      device_context().run(
          {8, source, name}, [](Part, float*) { ADD_FAILURE(); }, out(y));
    });
  };
  EXPECT_THAT(run("kernel void k(global float* y) {\n  y[hetero_index()] = 1;\n  y[0] = misspelt;\n}", "k"),
              AllOf(HasSubstr("build_failed"), HasSubstr(":3:"), HasSubstr("misspelt")));
  EXPECT_THAT(run("kernel void k(global float* y) {}", "other"), HasSubstr("no kernel named other"));
  EXPECT_TRUE(device_did(check_mixing(device_context(), 100, Split::fixed(1)), 1))
      << "the device is not to blame";
}

TEST_F(JobErrors, TooMuchLocalMemoryIsRefused) {
  constexpr const char* source = R"(
    kernel void k(global float* y) {
      local float shared[1 << 26];
      shared[get_local_id(0)] = 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      y[get_global_id(0)] = shared[(int)y[0]];
    })";
  const std::string error = error_from([&] {
    device_context().run(
        {8, source, "k", 8}, [](Part, float*) { ADD_FAILURE(); }, in_out(y));
  });
  EXPECT_THAT(error, testing::AnyOf(HasSubstr("bytes of local memory, but"), HasSubstr("build_failed")));
}

TEST_F(JobErrors, WrongArgumentsAreRefusedBeforeAnythingRuns) {
  const std::string two = "global const float* x, global float* y";
  EXPECT_THAT(error_for(two, 0, out(y)), HasSubstr("takes 2 arguments, but is given 1"));
  EXPECT_THAT(error_for(two, 0, 1.0F, out(y)), HasSubstr("(x) is a const pointer, but is given a scalar"));
  EXPECT_THAT(error_for(two, 0, out(x), out(y)), HasSubstr("is given out(), which needs global T*"));
  EXPECT_THAT(error_for(two, 0, in(std::vector<int>(8)), out(y)),
              HasSubstr("has the type float, of 4 bytes, but is given integers"));
  EXPECT_THAT(error_for("float a, global float* y", 0, 1.0, out(y)),
              HasSubstr("floating-point numbers of 8 bytes"));
  EXPECT_THAT(error_for("global Padded* p", 0, out(std::vector<std::array<float, 3>>(8))),
              HasSubstr("of 16 bytes, but is given structs of 12"));
  EXPECT_THAT(error_for("local float* p", 0, out(y)), HasSubstr("local memory"));
  EXPECT_THAT(error_for(two, 1 << 20, in(x), out(y)), HasSubstr("allows at most"));

  EXPECT_THAT(error_for(two, 0, in(x, 2), out(y)),
              HasSubstr("argument 1 is too short: it has 8 elements, but the range needs 8 x 2"));
  EXPECT_THAT(error_for(two, 0, in(x, 0), out(y)), HasSubstr("needs at least 1"));
  EXPECT_THAT(error_for(two, 0, in(x, 1, -1), out(y)), HasSubstr("a halo of -1"));
  EXPECT_THAT(error_for(two, 0, in(y), out(y)), HasSubstr("arguments 1 and 2 overlap"));
  {
    const Kept kept = device_context().keep(col_major(y.data(), 2, 4));
    EXPECT_THAT(error_for(two, 0, in(x), out(y)), HasSubstr("kept matrix"));
  }
  EXPECT_THAT(error_for(two, 0, in(x), in(y)), HasSubstr("has no result"));
  EXPECT_THAT(error_for(two, 0, in(x), hetero::reduce(y[0], 0, std::plus{})), HasSubstr("set group_size"));
}

TEST_F(JobErrors, AnExceptionInTheFunctionReachesTheCaller) {
  std::vector<float> result(100'000);
  const Job job{100'000,
                "kernel void one(global float* y) { y[get_global_id(0)] = 1; }",
                "one",
                0,
                {.split = Split::fixed(0.5)}};
  EXPECT_THROW(device_context().run(
                   job, [](Part, float*) { throw std::domain_error("mine"); }, out(result)),
               std::domain_error);
  device_context().run(
      job, [](Part part, float* ones) { std::fill_n(ones, part.size, 1); }, out(result));
  EXPECT_THAT(result, testing::Each(1));
}

TEST(Jobs, TheFunctionMayCallTheSameContext) {
  std::vector<int> right(4);
  const Job job{4,
                "kernel void one(global int* y) { y[get_global_id(0)] = 1; }",
                "one",
                0,
                {.split = Split::fixed(0.5)}};
  const auto function = [](Part part, int* ok) {
    std::fill_n(ok, part.size,
                bool(Product<float>(150, 150, 150).run(device_context(), {.split = Split::fixed(1)})));
  };
  device_context().prepare(Type::f32);
  device_context().run(job, function, out(right));
  EXPECT_THAT(right, testing::Each(1));
}

}  // namespace
}  // namespace hetero::test
