// The ways in which a device can multiply a type, as one table.
#pragma once

#include <hetero/options.hpp>
#include <string>

#include "core/box.hpp"
#include "core/problem.hpp"

namespace hetero::detail {

// What a multiply kernel reads in place of a number: one or more terms of k.
struct Word {
  const char* name;  // WORD_<name> is set in the kernels
  const char* type;  // in OpenCL C
  const char* sum_type;
  Index bytes;
  Index terms = 1;
};

// Full precision from narrow products: see kernels/opencl/emulate.cl.
struct Conversion {
  std::string (*source)();
  Index planes;
  const char* result_type;  // of each plane, in OpenCL C
  Index result_bytes;
  Index least_depth;  // at which it proves the self-test's products
  // It pays for each element and each entry, so by default it takes only products that are wide and deep.
  Extent least_size;
  bool if_streamed;  // even if their larger panels do not all fit on the device
};

// Of whole numbers: the most bits that a method keeps of an operand times one, and of both operands at once.
struct ExactBits {
  int alone;
  int together;
};

struct Method {
  const char* name;  // in reports
  const char* key;   // in stored files
  Word on_matrix_units;
  int least_capability;  // of NVIDIA's units that take that word
  Word elsewhere;
  ExactBits exact;
  double input_error = 0;  // the relative rounding of A and B, beyond their type's own
  const char* kernel_suffix = "";
  const Conversion* conversion = nullptr;
};

// What a call asks of a device. Complex types share their real type's methods.
struct Arithmetic {
  Type type = Type::f64;
  Precision precision = Precision::strict;
  bool emulated = false;

  // tf32 is a wish, which only matrix units grant.
  [[nodiscard]] const Method& method(bool on_matrix_units = true) const;
  // The same with the precision that emulation is for; nothing if there is none.
  [[nodiscard]] std::optional<Arithmetic> with_emulation() const;
};

}  // namespace hetero::detail
