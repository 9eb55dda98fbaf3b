// LAPACK's spectral routines as libhetero's. Each function returns info.
#pragma once

#include "engine/adapter.hpp"
#include "engine/deflation.hpp"
#include "engine/signs.hpp"

namespace hetero::blas {

template <class T>
class SpectralAdapter final : public Adapter<T> {
 public:
  using Adapter<T>::Adapter;

  std::int64_t run() {
    switch (call_.routine) {
      case Routine::syevr: return this->count_work(syevr());
      case Routine::sygvd: return this->count_work(sygvd());
      case Routine::gesdd:
      case Routine::gesvd: return this->count_work(svd());
      case Routine::gelsd: return this->count_work(gelsd());
      default: return this->count_work(syev());
    }
  }

 private:
  using Base = Adapter<T>;
  using Base::a_, Base::c_, Base::call_, Base::context_, Base::options_, Base::uplo_;
  using typename Base::Real;

  [[nodiscard]] const SpectralArguments& rest() const { return *call_.spectral; }
  [[nodiscard]] std::span<Real> values() const {
    return {static_cast<Real*>(rest().values), std::size_t(call_.k)};
  }
  [[nodiscard]] MatrixView<T> vectors_over_a() const { return call_.finds_vectors ? c_ : MatrixView<T>{}; }

  [[nodiscard]] MatrixView<T> vectors(char job, void* memory, std::int64_t ld, Size size) const {
    if (job == 'N') return {};
    return job == 'O' ? c_.block(0, 0, size.rows, size.cols) : this->operand(memory, ld, 'N', size);
  }

  void settle_signs(MatrixView<T> u, MatrixView<T> vh = {}) const {
    if (!call_.is_any_of({Routine::syev, Routine::syevr, Routine::gesvd})) return;
    const bool by_rows = u.cols() == 0;
    const Signs<T> signs(by_rows ? vh : u, by_rows, this->report_.workers.front().units);
    signs.apply(u, false);
    signs.apply(vh, true, !by_rows);
  }

  std::int64_t syev() {
    detail::Subset all;
    const std::int64_t info = detail::Routines::eigh(context_, type_of<T>, uplo_, c_, values(),
                                                     vectors_over_a(), all, own_deflation(call_), options_);
    settle_signs(vectors_over_a());
    return info;
  }

  std::int64_t syevr() {
    detail::Subset subset{.end = call_.n};
    if (rest().range == 'I' && call_.n > 0) subset = {rest().first - 1, rest().last};
    if (rest().range == 'V') subset.bounds = {read_real(call_, rest().lower), read_real(call_, rest().upper)};
    const auto z = vectors(rest().job, rest().u, rest().ldu, {call_.n, subset.end - subset.begin});
    const std::int64_t info = detail::Routines::eigh(context_, type_of<T>, uplo_, c_, values(), z, subset,
                                                     own_deflation(call_), options_);
    const std::int64_t count = subset.end - subset.begin;
    write_integer(call_, rest().count, 0, count);
    if (call_.finds_vectors) settle_signs(z.block(0, 0, call_.n, count));
    // Any row may be in a vector's support. As in LAPACK, that is told only of a whole set.
    const bool tells_support = call_.finds_vectors && count == call_.n && rest().range != 'V';
    for (std::int64_t at = 0; tells_support && at < 2 * count; ++at)
      write_integer(call_, rest().support, at, at % 2 == 0 ? 1 : call_.n);
    return info;
  }

  std::int64_t sygvd() {
    return detail::Routines::generalised_eigh(context_, type_of<T>, detail::Pencil(rest().pencil), uplo_, c_,
                                              a_, values(), vectors_over_a(), own_deflation(call_), options_);
  }

  std::int64_t svd() {
    const auto u =
        vectors(rest().job, rest().u, rest().ldu, {call_.m, rest().job == 'A' ? call_.m : call_.k});
    const auto vh =
        vectors(rest().job_vh, rest().vh, rest().ldvh, {rest().job_vh == 'A' ? call_.n : call_.k, call_.n});
    const std::int64_t info =
        detail::Routines::svd(context_, type_of<T>, c_, values(), u, vh, own_deflation(call_), options_);
    settle_signs(u, vh);
    constexpr int a_has_a_nan = -4;
    return info != 0 && call_.routine == Routine::gesdd ? a_has_a_nan : info;
  }

  std::int64_t gelsd() {
    const std::int64_t rank =
        context_.least_squares(a_, c_, values(), read_real(call_, rest().lower), options_);
    write_integer(call_, rest().count, 0, std::max<std::int64_t>(0, rank));
    return rank < 0 ? 1 : 0;
  }
};

}  // namespace hetero::blas
