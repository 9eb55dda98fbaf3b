// The portable CPU kernel: Eigen multiplies each pair of slivers, with whatever the target always has.
#include <Eigen/Core>

#include "cpu/matrix_vector.hpp"
#include "cpu/small.hpp"
#include "cpu/strip_arithmetic.hpp"
#include "cpu/thin.hpp"

namespace hetero::detail {
namespace HETERO_ISA {

// Wide enough that Eigen's own packing of a sliver is small beside multiplying it.
constexpr int sliver = 96;

template <class Real>
void multiply(Index rows, Index cols, Index depth, Real alpha, const Real* a, const Real* b, Real beta,
              Real* c, Index ldc) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  using Stride = Eigen::OuterStride<>;
  using Input = Eigen::Map<const Matrix, Eigen::Unaligned, Stride>;
  for (Index j = 0; j < cols; j += sliver) {
    for (Index i = 0; i < rows; i += sliver) {
      Eigen::Map<Matrix, Eigen::Unaligned, Stride> out(c + i + j * ldc, smaller(sliver, rows - i),
                                                       smaller(sliver, cols - j), Stride(ldc));
      const Input left(a + i * depth, out.rows(), depth, Stride(sliver));
      const Input right(b + j * depth, out.cols(), depth, Stride(sliver));
      if (beta == 0) {
        out.setZero();
      } else if (beta != 1) {
        out *= beta;
      }
      out.noalias() += alpha * left * right.transpose();
    }
  }
}

template <class Real>
constexpr RealKernel<Real> table{
    sliver,
    sliver,
    2 * sliver,
    256,
    pack_a<Real, sliver>,
    pack_b<Real, sliver>,
    multiply<Real>,
    Thin<Real, 16>::multiply,
    Small<Real, 16>::multiply,
    {StripArithmetic<Real, 16, 1>::table(), StripArithmetic<Real, 16, 2>::table()},
    {MatrixVector<Real, 16, 1>::table(), MatrixVector<Real, 16, 2>::table()}};

}  // namespace HETERO_ISA

const CpuKernel baseline_kernel{"baseline", HETERO_ISA::table<float>, HETERO_ISA::table<double>};

}  // namespace hetero::detail
