// libhetero's contenders: the adaptive split, its variants, fixed splits, and each side alone.
#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "contender.hpp"
#include "timing.hpp"

namespace bench {
namespace {

// Made on first use and kept from product to product, as an application would keep it.
class LazyContext {
 public:
  explicit LazyContext(const std::string& options) : options_(hetero::parse_options(options)) {}

  hetero::Context& get() {
    if (!context_) context_.emplace(options_);
    return *context_;
  }
  void trim() {
    if (context_) context_->trim();
  }
  [[nodiscard]] hetero::Precision precision() const {
    return options_.precision.value_or(hetero::Precision::strict);
  }

 private:
  hetero::Options options_;
  std::optional<hetero::Context> context_;
};

struct Variant {
  std::shared_ptr<LazyContext> context;
  std::optional<hetero::Split> split{};
  bool pinned = false;
  bool keep_a = false;
  bool per_core = false;
  bool in_flight = false;  // a batch is as many asynchronous calls
};

Variant with_options(const std::string& options) { return {std::make_shared<LazyContext>(options)}; }

std::shared_ptr<void> pinned_copy(hetero::Context& context, const void* source, std::size_t bytes) {
  hetero::PinnedAllocator<std::byte> allocator(context);
  std::shared_ptr<std::byte> copy(allocator.allocate(bytes),
                                  [=](std::byte* memory) mutable { allocator.deallocate(memory, bytes); });
  constexpr std::size_t chunk = 1 << 20;
  tbb::parallel_for(std::size_t{0}, bytes, chunk, [&](std::size_t start) {
    std::memcpy(copy.get() + start, static_cast<const std::byte*>(source) + start,
                std::min(chunk, bytes - start));
  });
  return copy;
}

// An adaptive split has to settle.
int warm_up_calls(const Variant& variant) { return variant.split ? 1 : 3; }

void describe(const hetero::Report& report, const Variant& variant, Sample& sample) {
  sample.share = 0;
  for (const hetero::WorkerReport& worker : report.workers) {
    if (worker.failure) throw std::runtime_error(fmt::format("{} failed: {}", worker.name, *worker.failure));
    if (worker.share == 0) continue;
    sample.setting +=
        fmt::format("{}{}*{}", sample.setting.empty() ? "" : " + ", worker.kernel, worker.units);
    if (worker.kind == hetero::WorkerKind::cpu) continue;
    sample.setting += " " + worker.method;
    if (worker.method == "residue" || worker.method == "split" || worker.redone > 0)
      sample.setting += fmt::format(" ({:.3g}% redone)", 100 * worker.redone);
    *sample.share += worker.share;
    if (variant.per_core) sample.cores = worker.units;
  }
}

class HeteroRun {
 public:
  HeteroRun(Variant variant, const Operands& operands)
      : variant_(std::move(variant)),
        operands_(operands),
        a_(operands.a()),
        b_(operands.b()),
        c_(operands.c()) {
    const Product& product = operands.product();
    hetero::Context& context = variant_.context->get();
    context.prepare(product.type);
    if (variant_.pinned) {
      a_ = pinned_.emplace_back(pinned_copy(context, a_, product.a_bytes())).get();
      b_ = pinned_.emplace_back(pinned_copy(context, b_, product.b_bytes())).get();
      c_ = pinned_.emplace_back(pinned_copy(context, c_, product.c_bytes())).get();
    }
    if (variant_.keep_a) {
      kept_ = with_any_element(product.type, [&]<class T>(T) { return context.keep(product.view_a<T>(a_)); });
    }
    // A batch's kernel is built on first use, and an adaptive call would not wait for that.
    if (product.count > 1 && !variant_.split && !hetero::list_devices().empty())
      multiply({.split = hetero::Split::fixed(1)});
    for (int i = 0; i < warm_up_calls(variant_); ++i) multiply({.split = variant_.split});
  }

  Sample take_turn(const Timer& timer) {
    hetero::Report report;
    const hetero::CallOptions reported{.report = &report, .split = variant_.split};
    const hetero::CallOptions plain{.split = variant_.split};
    // Filling in a report would show in the time of a small call.
    const bool small = operands_.product().gflop() < 0.1;
    operands_.spoil(c_);
    Sample sample{.seconds = timer([&] { multiply(small ? plain : reported); })};
    sample.error = operands_.check(c_, variant_.context->precision());
    if (small) multiply(reported);
    describe(report, variant_, sample);
    return sample;
  }

 private:
  void multiply(const hetero::CallOptions& call) {
    const Product& product = operands_.product();
    with_any_element(product.type, [&]<class T>(T) {
      const SumType<T> one = 1;
      const SumType<T> zero = 0;
      hetero::Context& context = variant_.context->get();
      const auto a = product.view_a<T>(a_);
      const auto b = product.view_b<T>(b_);
      const auto c = product.view_c<T>(c_);
      if (product.count == 1) return context.gemm(one, a, b, zero, c, call);
      const auto batch = [&](auto view) {
        return hetero::batch(view, product.count, view.rows() * view.cols());
      };
      if (!variant_.in_flight) return context.gemm(one, batch(a), batch(b), zero, batch(c), call);
      std::vector<hetero::Operation> operations(product.count);
      for (int i = 0; i < product.count; ++i) {
        operations[i] = context.gemm_async(one, product.view_a<T>(a_, i), product.view_b<T>(b_, i), zero,
                                           product.view_c<T>(c_, i),
                                           {.report = i == 0 ? call.report : nullptr, .split = call.split});
      }
      for (hetero::Operation& operation : operations) operation.wait();
    });
  }

  Variant variant_;
  const Operands& operands_;
  const void* a_;
  const void* b_;
  void* c_;
  std::vector<std::shared_ptr<void>> pinned_;
  hetero::Kept kept_;
};

Turn start_routine(const Variant& variant, const Operands& operands) {
  variant.context->get().prepare(operands.product().type);
  Turn turn = [variant, matrices = routine_operands(operands)](const Timer& timer) {
    hetero::Report report;
    const hetero::CallOptions call{.report = &report, .split = variant.split};
    Sample sample{.seconds =
                      matrices->time(timer, [&] { run_routine(variant.context->get(), *matrices, call); })};
    describe(report, variant, sample);
    return sample;
  };
  for (int i = 0; i < warm_up_calls(variant); ++i) turn(Timer());
  return turn;
}

Turn start_hetero(const Variant& variant, const Operands& operands) {
  Turn turn;
  if (operands.product().routine == Routine::gemm) {
    turn = std::bind_front(&HeteroRun::take_turn, std::make_shared<HeteroRun>(variant, operands));
  } else {
    turn = start_routine(variant, operands);
  }
  // The contenders share one card, so none keeps this product's buffers while the others take the next's.
  const std::shared_ptr<void> afterwards(nullptr, [context = variant.context](void*) { context->trim(); });
  return [afterwards, turn](const Timer& timer) { return turn(timer); };
}

void add_variant(Contenders& all, Contender contender, const Variant& variant) {
  contender.warm_up = [variant](const Operands& operands) { return start_hetero(variant, operands); };
  contender.takes_batches = !variant.keep_a;
  contender.takes_routines = !variant.keep_a && !variant.pinned;
  contender.takes_halves = true;
  all.push_back(std::move(contender));
}

// With no GPU the default would leave nothing to split, so the OpenCL CPU device stands in for one.
std::string device_option(const Machine& machine) {
  const char* defaults = std::getenv("HETERO_OPTIONS");
  const bool chosen = defaults != nullptr && hetero::parse_options(defaults).devices;
  return chosen || machine.has_gpu() || machine.devices.empty() ? "" : "devices=all";
}

void add_ways_past_the_floor(Contenders& all, const std::string& devices) {
  const auto variant = [](const char* name) {
    return Contender{.name = name, .group = "variants", .rival = "hetero"};
  };
  add_variant(all, variant("pinned"), {.context = std::make_shared<LazyContext>(devices), .pinned = true});
  add_variant(all, variant("kept"), {.context = std::make_shared<LazyContext>(devices), .keep_a = true});
  add_variant(all, variant("check"), with_options(devices + " check=on"));

  Contender tf32 = variant("tf32");
  tf32.rival = "cublas-resident";
  tf32.suits = [](const Product& product) { return product.is_single(); };
  add_variant(all, tf32, with_options(devices + " precision=tf32"));

  Contender quarter = variant("quarter-memory");
  quarter.suits = [](const Product& product) { return product.bytes() / 4 >= 1 << 20; };  // the least cap
  quarter.warm_up = [devices](const Operands& operands) {
    const std::size_t cap = operands.product().bytes() / 4;
    return start_hetero(with_options(fmt::format("{} device_memory={}", devices, cap)), operands);
  };
  quarter.takes_routines = true;
  quarter.takes_halves = true;
  all.push_back(quarter);
}

void add_emulation(Contenders& all, const std::string& devices) {
  const auto is_emulated = [](const Product& product) { return !product.is_half(); };
  add_variant(all,
              {.name = "emulation=on", .group = "emulation", .rival = "emulation=off", .suits = is_emulated},
              with_options(devices + " emulation=on"));
  add_variant(all, {.name = "emulation=off", .group = "emulation", .rival = "hetero", .suits = is_emulated},
              with_options(devices + " emulation=off"));
}

double cpu_share_of(const hetero::Split& split) {
  const std::vector<double>& weights = split.weights();
  if (weights.empty()) return 1 - split.device_share().value_or(1);
  return weights[0] / std::accumulate(weights.begin(), weights.end(), 0.0);
}

void add_fixed_splits(Contenders& all, const std::string& devices, const std::vector<std::string>& others) {
  Contenders splits;
  for (int tenths = 0; tenths <= 10; ++tenths)
    splits.push_back({fmt::format("split={:g}", tenths / 10.0), tenths % 10 == 0 ? "sides" : "splits"});
  for (const std::string& name : others) {
    if (std::ranges::count(splits, name, &Contender::name) == 0) splits.push_back({name, name});
  }
  const auto split_of = [](const Contender& contender) {
    try {
      return hetero::parse_options(contender.name).split.value_or(hetero::Split::automatic());
    } catch (const hetero::Error& error) {
      throw std::invalid_argument(error.what());
    }
  };
  for (Contender& contender : splits) contender.cpu_share = cpu_share_of(split_of(contender));
  std::ranges::stable_sort(splits, std::greater(), &Contender::cpu_share);
  Variant variant = with_options(devices);
  for (const Contender& contender : splits) {
    variant.split = split_of(contender);
    add_variant(all, contender, variant);
  }
}

void add_cores(Contenders& all, const Machine& machine) {
  const auto alone = [](const std::string& options, double device_share) {
    return Variant{.context = std::make_shared<LazyContext>(options),
                   .split = hetero::Split::fixed(device_share)};
  };
  add_variant(all, {.name = "cpu", .group = "cores", .rival = "openblas", .cpu_share = 1},
              alone("devices=none", 0));
  add_variant(all, {.name = "cpu-1", .group = "cores", .rival = "openblas-1", .cpu_share = 1},
              alone("devices=none threads=1", 0));
  const auto device = std::ranges::find(machine.devices, hetero::DeviceKind::cpu, &hetero::DeviceInfo::kind);
  if (device == machine.devices.end()) return;
  Variant variant = alone(fmt::format("devices={}", device->index), 1);
  variant.per_core = true;
  add_variant(all, {.name = "opencl-cpu", .group = "cores", .rival = "openblas-1", .cpu_share = 1}, variant);
}

}  // namespace

Machine inspect_machine() {
  const float one = 1;
  float result = 0;
  hetero::Report report;
  hetero::Context(hetero::parse_options("devices=none split=auto"))
      .gemm(1.0F, hetero::col_major(&one, 1, 1), hetero::col_major(&one, 1, 1), 0.0F,
            hetero::col_major(&result, 1, 1), {.report = &report});
  return {hetero::list_devices(), report.workers.at(0).units, report.workers.at(0).kernel};
}

void add_hetero(Contenders& all, const Machine& machine, const std::vector<std::string>& splits) {
  const std::string devices = device_option(machine);
  add_variant(all, {.name = "hetero", .group = "hetero", .rival = "cublas-resident"}, with_options(devices));
  add_variant(all,
              {.name = "in-flight",
               .group = "hetero",
               .suits = [](const Product& product) { return product.count > 1 && product.count <= 64; }},
              {.context = std::make_shared<LazyContext>(devices), .in_flight = true});
  if (!machine.devices.empty()) {
    add_ways_past_the_floor(all, devices);
    add_emulation(all, devices);
    add_fixed_splits(all, devices, splits);
  }
  add_cores(all, machine);
}

}  // namespace bench
