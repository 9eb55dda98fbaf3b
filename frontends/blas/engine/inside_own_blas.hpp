// While one lives, this thread's calls of the exported names go straight on to the program's BLAS. Reference
// BLAS's and BLIS's cblas_dgemm call dgemm_, which is us again.
#pragma once

namespace hetero::blas {

class InsideOwnBlas {
 public:
  explicit InsideOwnBlas(bool passes_all = true) { inside = passes_all; }
  InsideOwnBlas(const InsideOwnBlas&) = delete;
  InsideOwnBlas& operator=(const InsideOwnBlas&) = delete;
  ~InsideOwnBlas() { inside = false; }

  static inline thread_local bool inside = false;
};

}  // namespace hetero::blas
