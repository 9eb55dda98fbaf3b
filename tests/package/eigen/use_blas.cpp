// Plain Eigen under EIGEN_USE_BLAS. Its gemm goes to the drop-in, and its gemv to the BLAS behind that.
#include <Eigen/Core>
#include <cstdio>

int main() {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(300, 100);
  const Eigen::MatrixXd b = Eigen::MatrixXd::Random(100, 200);
  const Eigen::MatrixXd expected = a.lazyProduct(b);
  const Eigen::MatrixXd c = a * b;
  const Eigen::VectorXd column = a * b.col(0);
  const int wrong = !c.isApprox(expected) + !column.isApprox(expected.col(0));
  std::printf("%d wrong\n", wrong);
  return wrong;
}
