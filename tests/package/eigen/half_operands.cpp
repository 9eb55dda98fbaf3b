// Eigen's 16-bit matrices, into their own type and into float. The sums are whole numbers, and so exact.
#include <cstdio>
#include <hetero/eigen.hpp>

template <class T, class Result>
bool is_right(hetero::Context& context) {
  const auto wholes = [](int rows, int cols) -> Eigen::MatrixXf {
    return (20 * Eigen::MatrixXf::Random(rows, cols)).array().round();
  };
  const Eigen::MatrixXf a = wholes(90, 7), b = wholes(95, 6), old = wholes(7, 6);
  const Eigen::MatrixXf expected = 3 * a.transpose().lazyProduct(b.topRows(90)) + 0.5F * old;

  const Eigen::MatrixX<T> narrow_a = a.cast<T>();
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> narrow_b = b.cast<T>();
  Eigen::MatrixX<Result> c = old.cast<Result>();
  hetero::gemm(context, 3, narrow_a.transpose(), hetero::view(narrow_b.topRows(90)), 0.5F, c);
  return c == expected.cast<Result>();
}

int main() {
  hetero::Context context;
  const int wrong = !is_right<Eigen::half, Eigen::half>(context) + !is_right<Eigen::half, float>(context) +
                    !is_right<Eigen::bfloat16, Eigen::bfloat16>(context) +
                    !is_right<Eigen::bfloat16, float>(context);
  std::printf("%d wrong\n", wrong);
  return wrong;
}
