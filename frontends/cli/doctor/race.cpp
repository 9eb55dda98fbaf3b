#include "doctor/race.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace hetero::cli {
namespace {

template <class T>
class Course {
 public:
  explicit Course(std::int64_t size) : n_(size), a_(size * size), c_(size * size), b_(size) {
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    std::uniform_real_distribution<T> entry(-1, 1);
    std::ranges::generate(a_, [&] { return entry(random); });
  }

  // The quickest of a few, since the first ones explore the split.
  Report best(Context& context, bool solves, int rounds, const std::optional<Split>& split) {
    Report quickest;
    for (int round = 0; round < rounds; ++round) {
      Report report;
      const CallOptions options{.report = &report, .split = split};
      const auto a = col_major(std::as_const(a_).data(), n_, n_);
      if (solves) {
        c_ = a_;
        std::ranges::fill(b_, T{1});
        std::ignore = context.solve(col_major(c_.data(), n_, n_), col_major(b_.data(), n_, 1), options);
      } else {
        context.gemm(T{1}, a, a, T{0}, col_major(c_.data(), n_, n_), options);
      }
      if (round == 0 || report.seconds < quickest.seconds) quickest = report;
    }
    return quickest;
  }

 private:
  std::int64_t n_;
  std::vector<T> a_;
  std::vector<T> c_;
  std::vector<T> b_;
};

template <class T>
std::vector<Race> races_in(Context& cpu, Context& all) {
  constexpr std::int64_t step = 512;
  constexpr double seconds = 0.5;
  const double growth = std::cbrt(seconds / Course<T>(2 * step).best(cpu, false, 1, {}).seconds);
  const std::int64_t size = step * std::clamp<std::int64_t>(std::llround(2 * growth), 1, 12);
  Course<T> course(size);
  all.prepare(type_of<T>);
  std::vector<Race> races;
  for (const bool solves : {false, true}) {
    Race& race =
        races.emplace_back(Race{solves ? "solve" : "product", size, course.best(cpu, solves, 2, {}).seconds});
    if (Course<T>(1).best(all, false, 1, {}).workers.size() == 1) continue;
    const Report report = course.best(all, solves, 4, Split::automatic());
    race.seconds = report.seconds;
    race.device_share = 1 - report.workers[0].share;
  }
  return races;
}

}  // namespace

std::vector<Race> run_races(Options options, Type type) {
  options.log = Log::off;
  Context all(options);
  options.devices = "none";
  options.split = Split::automatic();
  Context cpu(options);
  return type == Type::f32 ? races_in<float>(cpu, all) : races_in<double>(cpu, all);
}

}  // namespace hetero::cli
