// hetero_bench: libhetero beside its peers, on the same matrices in one run.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "tournament.hpp"

namespace bench {
namespace {

constexpr const char* legend = R"(Contenders, by group (those that cannot run here are left out):
  hetero    the adaptive split; with no GPU, it uses the OpenCL CPU device
            in-flight, which makes an asynchronous call for each product of a batch
  sides     split=0 split=1
  splits    split=0.1 ... split=0.9; any other ratio can be named, as split=0.25
  variants  pinned kept check tf32 quarter-memory
  emulation emulation=on emulation=off
  cores     cpu cpu-1 opencl-cpu openblas-1
  peers     openblas clblast cublas cublasxt cusolver
  floor     cublas-resident, and the link's and the host's copy rates
  kernels   matrix-unit-kernel vector-kernel portable-kernel clblast-resident
  all
HETERO_OPTIONS applies, and so do all of Google Benchmark's flags, such as --benchmark_filter. With one that
shapes its display, such as --benchmark_format, that display takes the place of the tables.)";

struct Arguments {
  std::vector<std::string> types{"f32", "f64"};
  std::vector<std::string> shapes;
  std::vector<std::string> routines{"gemm"};
  std::vector<std::string> data{"uniform"};
  Wanted wanted{.names = {"hetero", "sides", "splits", "peers", "floor"}};
  std::string turn = "0.1" HETERO_BENCH_UNIT_OF_TIME;
  std::string format;
  std::string unit;
  Rules rules;
};

Contenders all_contenders(const Machine& machine, std::vector<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("split="); });
  Contenders all;
  add_hetero(all, machine, names);
  add_kernels(all, machine);
#ifdef HETERO_BENCH_OPENBLAS
  add_openblas(all, machine);
  add_openblas_routines(all, machine);
#endif
#ifdef HETERO_BENCH_CLBLAST
  add_clblast(all, machine);
#endif
#ifdef HETERO_BENCH_CUBLAS
  add_cublas(all);
#endif
#ifdef HETERO_BENCH_CUSOLVER
  add_cusolver(all);
#endif
  return all;
}

std::vector<Product> list_products(const Arguments& arguments, const Machine& machine) {
  std::vector<std::string> shapes = arguments.shapes;
  if (shapes.empty() && machine.has_gpu()) shapes = {"512", "1024", "2048", "4096", "8192"};
  if (shapes.empty()) shapes = {"512", "2048"};
  std::vector<Product> products;
  for (const std::string& type : arguments.types) {
    for (const std::string& shape : shapes) {
      for (const std::string& routine : arguments.routines) {
        for (const std::string& data : arguments.data)
          products.push_back(with_data(with_routine(parse_product(type, shape), routine), data));
      }
    }
  }
  return products;
}

void describe_machine(const Machine& machine, const Rules& rules) {
  const auto announce = [&](const std::string& key, const std::string& value) {
    if (rules.output.shows_tables) fmt::print("{}: {}\n", key, value);
    benchmark::AddCustomContext(key, value);
  };
  announce("libhetero",
           fmt::format("{}, {} threads, {} kernel", hetero::version(), machine.threads, machine.cpu_kernel));
  for (const hetero::DeviceInfo& device : machine.devices)
    announce(fmt::format("device {}", device.index),
             fmt::format("{}, driver {}", device.name, device.driver));
#ifdef HETERO_BENCH_OPENBLAS
  announce("openblas", describe_openblas(machine));
#endif
  if (const auto& rates = rules.ceilings) {
    announce("ceilings", fmt::format("link {:.1f} up, {:.1f} down, {:.1f} both; host copy {:.1f} GB/s",
                                     rates->upload / 1e9, rates->download / 1e9, rates->both / 1e9,
                                     rates->host_copy / 1e9));
  }
}

bool run(Arguments& arguments) {
  const Machine machine = inspect_machine();
  Wanted& wanted = arguments.wanted;
  if (wanted.cpu_limit_gflop == 0)
    wanted.cpu_limit_gflop = machine.has_gpu() ? 300 : std::numeric_limits<double>::infinity();
  const Contenders all = all_contenders(machine, wanted.names);
  check_names(all, wanted);
  std::vector<Match> matches;
  for (const Product& product : list_products(arguments, machine))
    matches.push_back(match_on(product, all, wanted));
  const auto has_floor = [](const Match& match) {
    return std::ranges::count(match.contenders, "floor", &Contender::group) > 0;
  };
  if (machine.has_gpu() && std::ranges::any_of(matches, has_floor))
    arguments.rules.ceilings = measure_ceilings(machine.devices[0].name);
  describe_machine(machine, arguments.rules);
  return run_tournament(matches, arguments.rules);
}

// Seconds, with or without their unit. A number of calls, such as 5x, is for Google Benchmark to judge.
std::string as_google_benchmark_wants(std::string time) {
  if (time.ends_with('x')) return time;
  if (time.ends_with('s')) time.pop_back();
  if (!CLI::NonNegativeNumber(time).empty())
    throw CLI::ValidationError("'" + time + "' is no number of seconds");
  return time + HETERO_BENCH_UNIT_OF_TIME;
}

void add_options(CLI::App& app, Arguments& arguments) {
  const auto list = [&](const char* name, std::vector<std::string>& values, const char* help) {
    app.add_option(name, values, help)->delimiter(',')->capture_default_str();
  };
  list("--types", arguments.types, "f32, f64, c64, c128, f16, bf16");
  list("--shapes", arguments.shapes,
       "N or MxNxK; :tn, :nt or :tt transposes, as in 4097:tn; 8of64 is a batch");
  list("--routines", arguments.routines,
       "In f64 also symm, syrk, syr2k, trmm, trsm, lu, solve, invert, cholesky");
  list("--data", arguments.data, "uniform, normal, or scaled, on which every proof of emulation fails");
  list("--contenders", arguments.wanted.names, "Names or groups");
  app.add_option("--cpu-limit", arguments.wanted.cpu_limit_gflop,
                 "Skip a contender that leaves the CPU more GFLOP than this; 300 beside a GPU")
      ->check(CLI::Range(0.0, 1e9));

  // Those of Google Benchmark's flags that matter here too.
  const CLI::IsMember is_format({"console", "json", "csv"});
  OutputWishes& output = arguments.rules.output;
  app.add_option("--rounds,--benchmark_repetitions", arguments.rules.rounds, "Turns that each contender gets")
      ->envname("BENCHMARK_REPETITIONS")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--seconds,--benchmark_min_time", arguments.turn, "Least length of a turn")
      ->envname("BENCHMARK_MIN_TIME")
      ->transform(as_google_benchmark_wants)
      ->capture_default_str();
  app.add_option("--benchmark_format", arguments.format)->envname("BENCHMARK_FORMAT")->check(is_format);
  // For a unit that it does not know, Google Benchmark would exit with 0.
  app.add_option("--benchmark_time_unit", arguments.unit)
      ->envname("BENCHMARK_TIME_UNIT")
      ->check(CLI::IsMember({"ns", "us", "ms", "s"}));
  app.add_option("--benchmark_out", output.file, "A file for every turn")->envname("BENCHMARK_OUT");
  app.add_option("--benchmark_out_format", output.file_format)
      ->envname("BENCHMARK_OUT_FORMAT")
      ->check(is_format);
  app.add_flag("--benchmark_display_aggregates_only", output.displays_aggregates_only)
      ->envname("BENCHMARK_DISPLAY_AGGREGATES_ONLY");
  app.allow_extras();
}

bool shapes_the_display(std::string_view flag) {
  const auto names = {"counters_tabular", "report_aggregates_only", "perf_counters", "list_tests"};
  return std::ranges::any_of(
      names, [&](const std::string& name) { return flag.starts_with("--benchmark_" + name); });
}

// False if a flag is unknown, which Google Benchmark has then said.
bool initialise_google_benchmark(char* program, const std::vector<std::string>& others,
                                 Arguments& arguments) {
  OutputWishes& output = arguments.rules.output;
  output.shows_tables = arguments.format.empty() && arguments.unit.empty() &&
                        !output.displays_aggregates_only && std::ranges::none_of(others, shapes_the_display);
  std::vector<std::string> flags{
      "--benchmark_repetitions=" + std::to_string(arguments.rules.rounds),
      "--benchmark_min_time=" + arguments.turn,
      "--benchmark_format=" + (arguments.format.empty() ? "console" : arguments.format),
      "--benchmark_time_unit=" + (arguments.unit.empty() ? "ms" : arguments.unit),
      "--benchmark_out=",
      "--benchmark_display_aggregates_only=false"};
  // The contenders take turns, so that a noisy moment hits them alike.
  if (std::getenv("BENCHMARK_ENABLE_RANDOM_INTERLEAVING") == nullptr)
    flags.emplace_back("--benchmark_enable_random_interleaving=true");
  flags.insert(flags.end(), others.begin(), others.end());
  std::vector<char*> words{program};
  for (std::string& flag : flags) words.push_back(flag.data());
  int count = int(words.size());
  benchmark::Initialize(&count, words.data());
  return !benchmark::ReportUnrecognizedArguments(count, words.data());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Arguments arguments;
  CLI::App app("Times products and factorisations from host memory to host memory, and checks every result.");
  app.footer(bench::legend);
  bench::add_options(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  arguments.wanted.is_default = app.count("--contenders") == 0;
  if (!bench::initialise_google_benchmark(argv[0], app.remaining(), arguments)) return 2;
  return bench::run(arguments) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "hetero_bench: {}\n", error.what());
  const bool is_usage = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
  return is_usage ? 2 : 1;
}
