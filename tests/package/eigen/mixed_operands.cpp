// Each operand of hetero::gemm is Eigen's or a view, in every combination.
#include <cstdio>
#include <hetero/eigen.hpp>

int main() {
  const Eigen::MatrixXcd a = Eigen::MatrixXcd::Random(7, 5);
  const Eigen::MatrixXcd adjoint = a.adjoint();
  Eigen::MatrixXcd b = Eigen::MatrixXcd::Random(7, 6);
  const Eigen::MatrixXcd expected = adjoint.lazyProduct(b);
  Eigen::MatrixXcd c(5, 6);

  hetero::Context context;
  int wrong = 0;
  const auto check = [&](const auto& left, const auto& right, auto&& result) {
    c.setZero();
    hetero::gemm(context, 1, left, right, 0, result);
    wrong += !c.isApprox(expected);
  };
  const auto with_each_result = [&](const auto& left, const auto& right) {
    check(left, right, c);
    check(left, right, hetero::view(c));
  };
  with_each_result(adjoint, b);
  with_each_result(adjoint, hetero::view(b));
  with_each_result(hetero::view(a).adjoint(), b);
  with_each_result(hetero::view(a).adjoint(), hetero::view(b));
  with_each_result(a.adjoint(), b);
  with_each_result(a.conjugate().transpose(), b.adjoint().adjoint());
  with_each_result(a.leftCols(5).transpose().conjugate(), b.conjugate().conjugate());
  std::printf("%d wrong\n", wrong);
  return wrong;
}
