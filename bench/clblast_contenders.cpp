// CLBlast on the first device, with copies and without. Its buffers are allocated outside the timing.
#include "opencl_device.hpp"
// After the OpenCL version has been chosen.
#include <clblast.h>
#include <fmt/core.h>

#include "contender.hpp"
#include "timing.hpp"

namespace bench {
namespace {

void require_clblast(clblast::StatusCode status) {
  if (status != clblast::StatusCode::kSuccess) {
    throw std::runtime_error(fmt::format("CLBlast failed with status {}", static_cast<int>(status)));
  }
}

clblast::Transpose clblast_op(bool transpose) {
  return transpose ? clblast::Transpose::kYes : clblast::Transpose::kNo;
}

class ClblastRun {
 public:
  ClblastRun(const cl::CommandQueue& queue, const Operands& operands)
      : operands_(operands), product_(operands.product()), queue_(queue) {
    const auto context = queue.getInfo<CL_QUEUE_CONTEXT>();
    a_ = cl::Buffer(context, CL_MEM_READ_WRITE, product_.a_bytes());
    b_ = cl::Buffer(context, CL_MEM_READ_WRITE, product_.b_bytes());
    c_ = cl::Buffer(context, CL_MEM_READ_WRITE, product_.c_bytes());
    if (const std::size_t bytes = scratch_bytes()) scratch_ = cl::Buffer(context, CL_MEM_READ_WRITE, bytes);
    upload();
    multiply();
  }

  Sample take_turn(bool resident, const Timer& timer) {
    operands_.spoil(operands_.c());
    queue_.enqueueFillBuffer(c_, cl_uint{0}, 0, product_.c_bytes());
    queue_.finish();
    const double seconds = timer([&] {
      if (!resident) upload();
      multiply();
      if (!resident) download();
    });
    if (resident) download();
    return {.seconds = seconds, .error = operands_.check(operands_.c())};
  }

 private:
  std::size_t scratch_bytes() {
    const Product& p = product_;
    std::size_t bytes = 0;
    require_clblast(with_element(p.type, [&]<class T>(T) {
      return clblast::GemmTempBufferSize<T>(clblast::Layout::kColMajor, clblast_op(p.transpose_a),
                                            clblast_op(p.transpose_b), p.m, p.n, p.k, 0, p.lda(), 0, p.ldb(),
                                            0, p.m, &queue_(), bytes);
    }));
    return bytes;
  }

  void upload() {
    queue_.enqueueWriteBuffer(a_, CL_FALSE, 0, product_.a_bytes(), operands_.a());
    queue_.enqueueWriteBuffer(b_, CL_FALSE, 0, product_.b_bytes(), operands_.b());
  }

  void multiply() {
    const Product& p = product_;
    require_clblast(with_element(p.type, [&]<class T>(T zero) {
      return clblast::Gemm<T>(clblast::Layout::kColMajor, clblast_op(p.transpose_a),
                              clblast_op(p.transpose_b), p.m, p.n, p.k, T{1}, a_(), 0, p.lda(), b_(), 0,
                              p.ldb(), zero, c_(), 0, p.m, &queue_(), nullptr, scratch_());
    }));
    queue_.finish();
  }

  void download() { queue_.enqueueReadBuffer(c_, CL_TRUE, 0, product_.c_bytes(), operands_.c()); }

  const Operands& operands_;
  Product product_;
  cl::CommandQueue queue_;
  cl::Buffer a_;
  cl::Buffer b_;
  cl::Buffer c_;
  cl::Buffer scratch_;
};

}  // namespace

void add_clblast(Contenders& all, const Machine& machine) {
  if (machine.devices.empty()) return;
  const SharedPerProduct<ClblastRun> shared;
  // One context for all products, since CLBlast builds its kernels again for each.
  const auto queue = std::make_shared<cl::CommandQueue>();
  for (const bool resident : {false, true}) {
    all.push_back({.name = resident ? "clblast-resident" : "clblast",
                   .group = resident ? "kernels" : "peers",
                   .role = resident ? Role::resident : Role::peer,
                   .warm_up = [=, name = machine.devices[0].name](const Operands& operands) -> Turn {
                     if ((*queue)() == nullptr)
                       *queue = cl::CommandQueue(cl::Context(find_opencl_device(name)));
                     return [resident, run = shared.get(*queue, operands)](const Timer& timer) {
                       return run->take_turn(resident, timer);
                     };
                   }});
  }
}

}  // namespace bench
