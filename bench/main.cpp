// hetero_bench: libhetero beside its peers, on the same matrices in one run.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <limits>

#include "tournament.hpp"

namespace bench {
namespace {

constexpr const char* legend = R"(Contenders, by group (those that cannot run here are left out):
  hetero    the adaptive split; with no GPU, it uses the OpenCL CPU device
            in-flight, which makes an asynchronous call for each product of a batch
  sides     split=0 split=1
  splits    split=0.1 ... split=0.9
  variants  pinned kept check tf32 quarter-memory
  emulation emulation=on emulation=off
  cores     cpu cpu-1 opencl-cpu openblas-1
  peers     openblas clblast cublas cublasxt cusolver
  floor     cublas-resident, and the link's and the host's copy rates
  kernels   matrix-unit-kernel vector-kernel portable-kernel clblast-resident
  all
HETERO_OPTIONS applies. --benchmark_out=FILE records every turn as JSON.)";

struct Arguments {
  std::vector<std::string> types{"f32", "f64"};
  std::vector<std::string> shapes;
  std::vector<std::string> routines{"gemm"};
  std::vector<std::string> data{"uniform"};
  std::vector<std::string> contenders{"hetero", "sides", "splits", "peers", "floor"};
  Rules rules;
};

Contenders all_contenders(const Machine& machine) {
  Contenders all;
  add_hetero(all, machine);
  add_hetero_routines(all);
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

Contenders choose(const Contenders& all, const std::vector<std::string>& names) {
  const auto answers_to = [](const Contender& contender, const std::string& name) {
    return name == "all" || name == contender.name || name == contender.group;
  };
  const std::vector<std::string> groups{"sides", "splits", "variants", "emulation",
                                        "peers", "floor",  "kernels"};
  for (const std::string& name : names) {
    if (std::ranges::count(groups, name) > 0) continue;  // a group may be empty on this machine
    if (std::ranges::any_of(all, [&](const Contender& contender) { return answers_to(contender, name); }))
      continue;
    std::string known;
    for (const Contender& contender : all) known += " " + contender.name;
    throw std::invalid_argument(fmt::format("no contender '{}' here; there are:{}", name, known));
  }
  Contenders chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Contender& contender) {
    return std::ranges::any_of(names, [&](const std::string& name) { return answers_to(contender, name); });
  });
  return chosen;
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

void announce(const std::string& key, const std::string& value) {
  fmt::print("{}: {}\n", key, value);
  benchmark::AddCustomContext(key, value);
}

bool run(Arguments arguments) {
  const Machine machine = inspect_machine();
  const std::vector<Product> products = list_products(arguments, machine);
  const Contenders contenders = choose(all_contenders(machine), arguments.contenders);
  Rules& rules = arguments.rules;
  if (rules.cpu_limit_gflop == 0) {
    rules.cpu_limit_gflop = machine.has_gpu() ? 300 : std::numeric_limits<double>::infinity();
  }

  announce("libhetero", fmt::format("{}, {} threads", hetero::version(), machine.threads));
  for (const hetero::DeviceInfo& device : machine.devices) {
    announce(fmt::format("device {}", device.index),
             fmt::format("{}, driver {}", device.name, device.driver));
  }
  if (std::ranges::count(contenders, "floor", &Contender::group) > 0 && machine.has_gpu()) {
    const Ceilings& rates = rules.ceilings.emplace(measure_ceilings(machine.devices[0].name));
    announce("ceilings",
             fmt::format("link {:.1f} up, {:.1f} down, {:.1f} both; host copy {:.1f} GB/s",
                         rates.upload / 1e9, rates.download / 1e9, rates.both / 1e9, rates.host_copy / 1e9));
  }
  return run_tournament(products, contenders, rules);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Arguments arguments;
  CLI::App app("Times products and factorisations from host memory to host memory, and checks every result.");
  app.footer(bench::legend);
  app.add_option("--types", arguments.types, "f32, f64, c64, c128, f16, bf16")
      ->delimiter(',')
      ->capture_default_str();
  app.add_option("--shapes", arguments.shapes,
                 "N or MxNxK; :tn, :nt or :tt transposes, as in 4097:tn; 8of64 is a batch")
      ->delimiter(',');
  app.add_option("--routines", arguments.routines,
                 "In f64 also symm, syrk, syr2k, trmm, trsm, lu, solve, invert, cholesky")
      ->delimiter(',')
      ->capture_default_str();
  app.add_option("--data", arguments.data,
                 "uniform, normal, or scaled, on which every proof of emulation fails")
      ->delimiter(',')
      ->capture_default_str();
  app.add_option("--contenders", arguments.contenders, "Names or groups")
      ->delimiter(',')
      ->capture_default_str();
  app.add_option("--rounds", arguments.rules.rounds, "Turns that each contender gets")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--seconds", arguments.rules.turn_seconds, "Length of a turn")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  app.add_option("--cpu-limit", arguments.rules.cpu_limit_gflop,
                 "Skip a contender that leaves the CPU more GFLOP than this; 300 beside a GPU")
      ->check(CLI::Range(0.0, 1e9));

  // Google Benchmark takes its own flags out, but would also answer --help.
  if (std::none_of(argv, argv + argc, [](std::string_view word) { return word == "--help"; })) {
    benchmark::Initialize(&argc, argv);
  }
  try {
    app.parse(argc, argv);
    return bench::run(arguments) ? 0 : 1;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "hetero_bench: {}\n", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
