// One way to compute a product, and the list of them all.
#pragma once

#include <functional>
#include <hetero/hetero.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "routine_operands.hpp"

namespace bench {

struct Sample {
  double seconds = 0;             // of one call
  std::optional<double> share{};  // the devices' part of the work
  int cores = 1;                  // divides the rate before it is compared with the rival's
  std::string setting{};
  std::optional<double> error{};  // the largest, among the checked elements of a product
};

// A contender that is set up and warm. Each turn times its calls, and throws if the result is wrong.
using Turn = std::function<Sample(const Timer& timer)>;

enum class Role {
  ours,      // host to host
  peer,      // host to host, by another library
  resident,  // the data stays on the device
};

struct Contender {
  std::string name;
  std::string group;
  Role role = Role::ours;
  std::string rival{};   // the contender that does the same job by other means
  double cpu_share = 0;  // the part of the work that is bound to run on the CPU
  std::function<bool(const Product&)> suits = [](const Product&) { return true; };
  std::function<Turn(const Operands&)> warm_up{};  // the operands outlive the turn
  bool takes_batches = false;
  bool takes_gemm = true;
  bool takes_routines = false;  // the others
  bool takes_halves = false;    // f16 and bf16
  bool times_itself = false;    // a turn is one measurement, and ignores the timer
};

using Contenders = std::vector<Contender>;

struct Machine {
  std::vector<hetero::DeviceInfo> devices;
  int threads = 1;         // of hetero's CPU pool, when it has no device beside it
  std::string cpu_kernel;  // its instruction set

  [[nodiscard]] bool has_gpu() const {
    return !devices.empty() && devices[0].kind == hetero::DeviceKind::gpu;
  }
};

Machine inspect_machine();

// Each adds the contenders that can run on this machine.
// `splits` are wanted beside the tenths, and are written as "split=0.25".
void add_hetero(Contenders& all, const Machine& machine, const std::vector<std::string>& splits);
void add_kernels(Contenders& all, const Machine& machine);
void add_openblas(Contenders& all, const Machine& machine);
void add_clblast(Contenders& all, const Machine& machine);
void add_cublas(Contenders& all);
void add_openblas_routines(Contenders& all, const Machine& machine);
void add_cusolver(Contenders& all);

// Its version and its kernels.
std::string describe_openblas(const Machine& machine);

// Lets several contenders of one product share a costly T, which goes when the last of them does.
template <class T>
class SharedPerProduct {
 public:
  template <class... Arguments>
  std::shared_ptr<T> get(Arguments&&... arguments) const {
    std::shared_ptr<T> shared = slot_->lock();
    if (!shared) *slot_ = shared = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    return shared;
  }

 private:
  std::shared_ptr<std::weak_ptr<T>> slot_ = std::make_shared<std::weak_ptr<T>>();
};

// One for all the contenders of a routine.
inline std::shared_ptr<RoutineOperands> routine_operands(const Operands& operands) {
  static const SharedPerProduct<RoutineOperands> shared;
  return shared.get(operands);
}

}  // namespace bench
