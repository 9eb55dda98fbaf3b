#include "cpu/cpu_worker.hpp"

#include "cpu/deep_tile.hpp"
#include "cpu/shared_tile.hpp"
#include "cpu/small_tile.hpp"
#include "cpu/widened_tile.hpp"

namespace hetero::detail {
namespace {

// Enough for a 40 x 40 x 40 product in double, and still safe on a small stack.
constexpr Index stack_workspace_bytes = 32 << 10;

// Takes A in blocks that are long in the direction of its lines. Their part of B, and of C, fits the stack.
template <class Real>
[[gnu::noinline]] void multiply_thin(const Problem& problem, const RealKernel<Real>& kernel) {
  constexpr Index along = 4096 / sizeof(Real);
  constexpr Index across = 256;
  const bool by_columns = problem.a.is_col_major();
  std::array<Real, thin_cols * along> b;
  std::array<Real, thin_cols * along> sums;
  for (Index row = 0, rows = by_columns ? along : across; row < problem.m; row += rows) {
    const Problem band =
        problem.part(problem.whole().clipped_to({{row, row + rows}, {0, problem.n}, {0, problem.k}}));
    std::fill_n(sums.begin(), band.m * band.n, 0);
    for (Index first = 0; first < band.k; first += along) {
      const Index depth = std::min(along, band.k - first);
      for (Index j = 0; j < band.n; ++j) {
        const auto* column = reinterpret_cast<const Real*>(band.b.at(j, first));
        for (Index p = 0; p < depth; ++p) b[j * depth + p] = column[p * band.b.col_stride];
      }
      const Block& a = band.a;
      kernel.multiply_thin(
          {reinterpret_cast<const Real*>(a.at(0, first)), a.row_stride, a.col_stride, false, false, 1, 0},
          band.m, band.n, depth, b.data(), sums.data());
    }
    merge(band, reinterpret_cast<const std::byte*>(sums.data()), band.m);
  }
}

template <class Real>
[[gnu::noinline]] void multiply_packed(const Problem& problem, const RealKernel<Real>& kernel,
                                       Workspaces& workspaces, const Pause& pause) {
  const Blocks<Real> blocks(problem, kernel);
  const Index bytes = (blocks.packed_a_size() + blocks.packed_b_size()) * sizeof(Real);
  if (bytes <= stack_workspace_bytes) {
    alignas(64) Real workspace[stack_workspace_bytes / sizeof(Real)];
    blocks.multiply_alone(workspace, pause);
  } else {
    const Workspaces::Lease workspace(workspaces, bytes);
    blocks.multiply_alone(reinterpret_cast<Real*>(workspace.data()), pause);
  }
}

bool is_thin(const Problem& problem) {
  constexpr Index worth_reading_in_place = 64;
  return problem.n <= thin_cols && !is_complex(problem.type) && problem.is_general() &&
         std::min(problem.m, problem.k) >= worth_reading_in_place;
}

// A is read again for each few columns, so it must stay in the cache: without long strides, which would map
// its columns to the same few sets.
bool is_small(const Problem& problem, Index cached_bytes = 128 << 10) {
  constexpr Index most_cols = 512;
  return !is_complex(problem.type) && problem.is_general() && problem.a.is_col_major() &&
         problem.n <= most_cols &&
         problem.k * std::max(problem.m, problem.a.col_stride) * real_bytes(problem.type) <= cached_bytes;
}

template <class Real>
SmallProduct<Real> as_small(const Problem& problem) {
  return {problem.m,
          problem.n,
          problem.k,
          Real(problem.alpha.real()),
          reinterpret_cast<const Real*>(problem.a.data),
          problem.a.col_stride,
          reinterpret_cast<const Real*>(problem.b.data),
          problem.b.col_stride,
          problem.b.row_stride,
          Real(problem.beta.real()),
          reinterpret_cast<Real*>(problem.c),
          problem.ldc};
}

template <class Real>
void multiply_each(const Batch& batch, const RealKernel<Real>& kernel, Workspaces& workspaces,
                   const Pause& pause) {
  if (is_thin(batch.first) || !is_small(batch.first)) {
    for (Index index = 0; index < batch.count; ++index) {
      is_thin(batch.first) ? multiply_thin(batch.at(index), kernel)
                           : multiply_packed(batch.at(index), kernel, workspaces, pause);
    }
    return;
  }
  SmallProduct<Real> product = as_small<Real>(batch.first);
  for (Index index = 0; index < batch.count; ++index) {
    kernel.multiply_small(product);
    product.a += batch.stride_a / sizeof(Real);
    product.b += batch.stride_b / sizeof(Real);
    product.c += batch.stride_c / sizeof(Real);
  }
}

template <class Real>
std::unique_ptr<CpuTile> make_tile(const Problem& problem, const RealKernel<Real>& kernel, int threads,
                                   int core_speed_ratio, Workspaces& workspaces) {
  // Up to here, waiting for one another's packing costs the threads more than reading A where it lies.
  constexpr double most_flops_unpacked = 1e7;
  constexpr double cost_per_thread = 2e6;  // flops times the bytes of a number
  const Index l2_bytes = 2 * Index{kernel.block_rows} * kernel.block_depth * sizeof(Real);
  if (problem.flops() <= most_flops_unpacked * threads && is_small(problem, l2_bytes)) {
    threads = int(std::clamp(problem.flops() * sizeof(Real) / cost_per_thread, 1.0, double(threads)));
    return std::make_unique<SmallTile>(problem, threads, core_speed_ratio, [&kernel](const Problem& part) {
      kernel.multiply_small(as_small<Real>(part));
    });
  }
  threads = int(std::clamp(problem.flops() / flops_per_woken_thread, 1.0, double(threads)));
  // With less of C than this each, threads spend longer waiting for one another than multiplying.
  constexpr double area_per_thread = 80 * 80;
  // Keeps the merging of the sums, which one thread does, small beside each thread's part.
  const Index depth_per_thread = std::max<Index>(kernel.block_depth, 256 * Index{threads});
  if (threads > 1 && problem.whole().area() < area_per_thread * threads &&
      problem.k >= depth_per_thread * threads) {
    const int parts_each = int(std::min<Index>(core_speed_ratio, problem.k / (depth_per_thread * threads)));
    return std::make_unique<DeepTile<Real>>(problem, kernel, threads, threads * parts_each, workspaces);
  }
  return std::make_unique<SharedTile<Real>>(Blocks<Real>(problem, kernel), threads, core_speed_ratio,
                                            workspaces);
}

}  // namespace

void CpuWorker::multiply(const Batch& batch, const Pause& pause) {
  if (batch.first.has_narrow_operand()) return multiply_widened(batch, *this, pause);
  if (is_double(batch.first.type)) return multiply_each(batch, kernel_.f64, workspaces_, pause);
  multiply_each(batch, kernel_.f32, workspaces_, pause);
}

void CpuWorker::multiply_without_memory(const Problem& problem) {
  // Packed for any kernel, in any type, so much fits the stack.
  constexpr Index side = 24;
  constexpr Index depth = 8;
  scale(problem);
  for (Index col = 0; col < problem.n; col += side) {
    for (Index row = 0; row < problem.m; row += side) {
      for (Index term = 0; term < problem.k; term += depth) {
        Problem part = problem.part(
            problem.whole().clipped_to({{row, row + side}, {col, col + side}, {term, term + depth}}));
        part.beta = 1;
        multiply(part);
      }
    }
  }
}

std::unique_ptr<CpuTile> CpuWorker::tile(const Problem& problem, int threads) {
  if (problem.has_narrow_operand()) return std::make_unique<WidenedTile>(problem, threads, *this);
  if (is_double(problem.type))
    return make_tile(problem, kernel_.f64, threads, kernel_.core_speed_ratio, workspaces_);
  return make_tile(problem, kernel_.f32, threads, kernel_.core_speed_ratio, workspaces_);
}

}  // namespace hetero::detail
