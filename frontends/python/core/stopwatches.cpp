#include "core/stopwatches.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include "core/redirect.hpp"
#include "platform/host.hpp"

namespace hetero::python {
namespace {

// Those that can take long, without the type's letter. All are subroutines.
constexpr std::string_view timed_routines =
    " gbsv gbtrf gecon gees geev gehrd gelss gelsy gemv geqp3 gerqf gges ggev heevx hegv hegvx hetrd hetri "
    "pbsv pstrf"
    " sbevd stebz stein stemr stevd syevx sygv sygvx sytrd sytri trsyl trtri ";

// About what the smallest product in the summary takes.
constexpr std::chrono::microseconds shortest_listed(20);

struct Stopwatch {
  std::string routine;
  void* original = nullptr;
  std::atomic<long> calls{0};
  std::atomic<std::int64_t> nanoseconds{0};
};

constexpr std::size_t most_stopwatches = 192;
// Never destroyed, since exit handlers may make calls.
std::array<Stopwatch, most_stopwatches>& stopwatches = *new std::array<Stopwatch, most_stopwatches>;
std::atomic<std::size_t> in_use{0};

// On x86-64 and AArch64 a caller removes its own arguments, and those that are not floating-point take a word
// each. So a function that takes more of both kinds than any of these routines can pass on the call of each.
template <class... Words>
struct Passing {
  [[gnu::noinline]] static void time(Stopwatch& watch, double alpha, double beta, Words... words) {
    const auto start = std::chrono::steady_clock::now();
    reinterpret_cast<void (*)(double, double, Words...)>(watch.original)(alpha, beta, words...);
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
    if (taken < shortest_listed || !is_on) return;
    ++watch.calls;
    watch.nanoseconds += taken.count();
  }

  template <std::size_t place>
  static void entry(double alpha, double beta, Words... words) {
    time(stopwatches[place], alpha, beta, words...);
  }

  template <std::size_t... place>
  static void* entry_at(std::size_t wanted, std::index_sequence<place...> /*places*/) {
    return reinterpret_cast<void*>(std::array{&entry<place>...}[wanted]);
  }
};

template <std::size_t... word>
Passing<decltype(word)...> passing(std::index_sequence<word...>);

// hegvx has 24 arguments, and the lengths of three strings.
using AnyRoutine = decltype(passing(std::make_index_sequence<27>()));

void forget_times() {
  for (Stopwatch& watch : stopwatches) watch.nanoseconds = watch.calls = 0;
}

}  // namespace

std::string timed_routine_in(std::string_view symbol) {
  if (symbol.starts_with("scipy_")) symbol.remove_prefix(6);
  const bool is_cblas = symbol.starts_with("cblas_");
  if (is_cblas) symbol.remove_prefix(6);
  if (symbol.ends_with("64_")) symbol.remove_suffix(3);
  if (!is_cblas && !symbol.ends_with('_')) return {};
  if (!is_cblas) symbol.remove_suffix(1);
  const bool is_timed =
      symbol.find_first_of("sdcz") == 0 &&
      timed_routines.find(" " + std::string(symbol.substr(1)) + " ") != std::string_view::npos;
  return is_timed ? std::string(symbol) : std::string();
}

void* stopwatch_for(const std::string& routine, void* original) {
  if (in_use == 0) detail::on_fork(nullptr, nullptr, forget_times);
  std::size_t place = 0;
  while (place < in_use && stopwatches[place].original != original) ++place;
  if (place == most_stopwatches) return nullptr;
  if (place == in_use) {
    stopwatches[place].routine = routine;
    stopwatches[place].original = original;
    ++in_use;
  }
  return AnyRoutine::entry_at(place, std::make_index_sequence<most_stopwatches>());
}

std::vector<TimeLeft> times_left() {
  std::vector<TimeLeft> times;
  for (std::size_t place = 0; place < in_use; ++place) {
    const Stopwatch& watch = stopwatches[place];
    if (watch.calls > 0) times.push_back({watch.routine, watch.calls, double(watch.nanoseconds) * 1e-9});
  }
  return times;
}

}  // namespace hetero::python
