// LAPACK's factorisations and solves as libhetero's. Each function returns info.
#pragma once

#include "engine/adapter.hpp"
#include "engine/extremes.hpp"

namespace hetero::blas {

template <class T>
class LapackAdapter final : public Adapter<T> {
 public:
  using Adapter<T>::Adapter;

  std::int64_t run() {
    switch (call_.routine) {
      case Routine::getrf: return getrf();
      case Routine::getrs: return call_.n > 0 ? getrs() : 0;
      case Routine::getri: return count_work(context_.invert(c_, given_pivots(), options_));
      case Routine::gesv: return gesv();
      case Routine::potrf: return potrf(c_);
      case Routine::potrs: return potrs();
      case Routine::potri: return count_work(context_.cholesky_invert(uplo_, c_, options_));
      case Routine::posv: return posv();
      case Routine::trtrs: return trtrs();
      case Routine::sytrf:
      case Routine::hetrf: return sytrf(c_);
      case Routine::sytrs:
      case Routine::hetrs: return call_.n > 0 ? sytrs(given_pivots()) : 0;
      case Routine::sysv:
      case Routine::hesv: return sysv();
      case Routine::geqrf: context_.qr(c_, tau(), options_); return count_work();
      case Routine::orgqr: context_.form_q(c_, tau(), options_); return count_work();
      case Routine::ormqr: return ormqr();
      default: return gels();
    }
  }

 private:
  using Base = Adapter<T>;
  using Base::a_, Base::c_, Base::call_, Base::context_, Base::diag_, Base::options_, Base::uplo_;
  using Base::after, Base::count_work, Base::uplo_after_op;

  std::int64_t getrf() {
    pivots_.resize(call_.k);
    return with_pivots(context_.lu(c_, pivots_, options_));
  }

  // Context::solve would keep the pivots to itself.
  std::int64_t gesv() {
    pivots_.resize(call_.k);
    return with_pivots(detail::Routines::solve(context_, type_of<T>, a_, pivots_, c_, options_));
  }

  std::int64_t with_pivots(std::int64_t info) {
    for (std::int64_t i = 0; i < call_.k; ++i) write_integer(call_, call_.pivots, i, pivots_[i]);
    return count_work(info);
  }

  std::span<const std::int64_t> given_pivots() {
    if (call_.wide) return {static_cast<const std::int64_t*>(call_.pivots), std::size_t(call_.k)};
    const int* const narrow = static_cast<const int*>(call_.pivots);
    pivots_.assign(narrow, narrow + call_.k);
    return pivots_;
  }

  // op(A) * X = B is op(X) * A = op(B).
  std::int64_t getrs() {
    context_.lu_solve(call_.op_a == 'N' ? Side::left : Side::right, after(call_.op_a, a_), given_pivots(),
                      after(call_.op_a, c_), options_);
    return count_work();
  }

  std::int64_t potrf(MatrixView<T> a) { return count_work(context_.cholesky(uplo_, a, options_)); }

  std::int64_t potrs() {
    context_.cholesky_solve(uplo_, a_, c_, options_);
    return count_work();
  }

  std::int64_t posv() {
    const std::int64_t info = potrf(a_);
    return info != 0 ? info : potrs();
  }

  std::int64_t trtrs() {
    if (const std::int64_t info = diag_ == Diag::unit ? 0 : first_zero_on_diagonal()) return info;
    context_.trsm(Side::left, uplo_after_op(), diag_, 1, a_, c_, options_);
    return count_work();
  }

  [[nodiscard]] bool is_hermitian() const {
    return call_.is_any_of({Routine::hetrf, Routine::hetrs, Routine::hesv});
  }

  std::int64_t sytrf(MatrixView<T> a) {
    pivots_.resize(call_.k);
    return with_pivots(
        detail::Routines::ldl(context_, type_of<T>, is_hermitian(), uplo_, a, pivots_, options_));
  }

  std::int64_t sytrs(std::span<const std::int64_t> pivots) {
    detail::Routines::ldl_solve(context_, type_of<T>, is_hermitian(), uplo_, a_, pivots, c_, options_);
    return count_work();
  }

  std::int64_t sysv() {
    const std::int64_t info = sytrf(a_);
    return info != 0 ? info : sytrs(pivots_);
  }

  [[nodiscard]] std::span<T> tau() const { return {static_cast<T*>(call_.tau), std::size_t(call_.k)}; }

  std::int64_t ormqr() {
    context_.apply_q(call_.side == 'L' ? Side::left : Side::right, call_.op_b == 'N' ? Op::none : Op::adjoint,
                     a_, tau(), c_, options_);
    return count_work();
  }

  // The LQ factors of a wide matrix are the QR factors of its adjoint.
  std::int64_t gels() {
    const MatrixView<T> tall = call_.a_is_wide ? a_.adjoint() : a_;
    const MatrixView<T> r = tall.block(0, 0, call_.k, call_.k);
    const MatrixView<T> top = c_.block(0, 0, call_.k, call_.n);
    const auto clear_from = [&](std::int64_t row) {
      for (std::int64_t col = 0; col < call_.n; ++col)
        std::fill_n(c_.data() + row + col * c_.ld(), call_.m - row, T{0});
      return 0;
    };
    const int threads = this->report_.workers.front().units;
    const auto largest = largest_part(a_, threads);
    if (call_.n == 0 || largest == 0) return clear_from(0);
    std::vector<T> tau(call_.k);
    const int a_exponent = bring_into_range(a_, largest);
    try {
      context_.qr(tall, tau, options_);
    } catch (...) {
      times_power_of_two(a_, a_exponent);  // the program's own LAPACK may get the call yet
      throw;
    }
    if (const std::int64_t info = count_work(first_zero_on_diagonal())) return info;
    const bool fits = (call_.op_b == 'N') != call_.a_is_wide;
    const MatrixView<T> sides = fits ? c_ : top;
    const int b_exponent = bring_into_range(sides, largest_part(sides, threads));
    if (fits) {
      context_.apply_q(Side::left, Op::adjoint, tall, tau, c_, options_);
      count_work();
      context_.trsm(Side::left, Uplo::upper, Diag::non_unit, 1, r, top, options_);
      times_power_of_two(c_.block(call_.k, 0, call_.m - call_.k, call_.n), b_exponent);
    } else {
      context_.trsm(Side::left, Uplo::lower, Diag::non_unit, 1, r.adjoint(), top, options_);
      count_work(clear_from(call_.k));
      context_.apply_q(Side::left, Op::none, tall, tau, c_, options_);
    }
    times_power_of_two(fits ? top : c_, b_exponent - a_exponent);
    return count_work();
  }

  // Of A, counted from 1; or 0.
  [[nodiscard]] std::int64_t first_zero_on_diagonal() const {
    for (std::int64_t i = 0; i < call_.k; ++i) {
      if (a_.data()[i + i * a_.ld()] == T{0}) return i + 1;
    }
    return 0;
  }

  std::vector<std::int64_t> pivots_;
};

}  // namespace hetero::blas
