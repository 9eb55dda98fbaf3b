#include "ops/device/device_backend.hpp"

#include "ops/gemm/gemm_work.hpp"
#include "ops/gemm/multiplier.hpp"

namespace hetero::detail {
namespace {

constexpr double seconds_per_launch = 5e-6;
constexpr double seconds_per_byte_copied = 1 / 25e9;

// Where it lies in its matrix.
Box place_of(const Block& block) {
  const Block upright = block.flipped ? block.transposed() : block;
  return {{upright.top, upright.top + upright.rows}, {upright.left, upright.left + upright.cols}, {0, 1}};
}

bool share_entries(const Block& first, const Block& second) {
  return first.buffer == second.buffer && !place_of(first).clipped_to(place_of(second)).empty();
}

// The size of equal parts, none of which is larger than `most`, a multiple of `grain`.
Index part_size(Index length, Index most, Index grain) {
  return round_up(ceil_div(length, ceil_div(length, most)), grain);
}

}  // namespace

double flops_per_second(const ReadyDevice& gemm, Type type) {
  const Traits& device = gemm.device->traits();
  if (device.info.kind == DeviceKind::cpu) return device.info.compute_units / seconds_per_flop(type);
  const bool is_slow = has_slow_arithmetic(device, type) && !gemm.facts.for_large;
  const double flops_per_cycle = is_slow ? 4 : is_data_centre_chip(device) ? 128 : 64;
  return flops_per_cycle * device.info.compute_units * std::max(device.clock_mhz, 300) * 1e6;
}

DeviceBackend::DeviceBackend(const ReadyDevice& gemm, const ProgramFacts& dense, Type type, Index slot_bytes)
    : device_(*gemm.device),
      type_(type),
      slot_bytes_(slot_bytes),
      variant_(dense_variants.at(dense.variant)),
      flops_per_second_(flops_per_second(gemm, type)),
      recording_(std::make_shared<Recording>(type, gemm.facts)) {}

Block DeviceBackend::in_buffer(int buffer, Index rows, Index cols) {
  Index& bytes = recording_->matrix_bytes[buffer];
  bytes = std::max(bytes, rows * cols * element_bytes(type_));
  return {.type = type_, .rows = rows, .cols = cols, .col_stride = rows, .buffer = buffer};
}

// OpenCL has no empty buffers.
Block DeviceBackend::new_matrix(Index rows, Index cols) {
  recording_->matrix_bytes.push_back(element_bytes(type_));
  return in_buffer(int(recording_->matrix_bytes.size()) - 1, rows, cols);
}

Block DeviceBackend::temporary(const Block& like) {
  if (temporaries_in_use_ == temporaries_.size()) temporaries_.push_back(new_matrix(0, 0).buffer);
  return in_buffer(temporaries_[temporaries_in_use_++], like.rows, like.cols);
}

Block DeviceBackend::scratch(Index rows, Index cols) {
  if (!scratch_) scratch_ = new_matrix(0, 0).buffer;
  return in_buffer(*scratch_, rows, cols);
}

std::vector<Box> DeviceBackend::parts_of(const Block& host, Axis whole) const {
  if (host.empty()) return {};
  const Box all{{0, host.rows}, {0, host.cols}, {0, 1}};
  const Axis cut = whole == col_axis ? col_axis : row_axis;
  const Index line_bytes = (cut == col_axis ? host.rows : host.cols) * element_bytes(type_);
  const Index lines = std::max<Index>(1, slot_bytes_ / line_bytes);
  std::vector<Box> parts;
  for (Index first = 0; first < all[cut].end; first += lines) {
    Box part = all;
    part[cut] = all[cut].clipped_to({first, first + lines});
    if (part = host.triangle.trimmed(part); !part.empty()) parts.push_back(part);
  }
  return parts;
}

void DeviceBackend::bring(const Block& host, Axis whole, const Block& matrix) {
  for (const Box& part : parts_of(host, whole))
    unsent_.push_back({command::Upload{host.part(part.rows, part.cols)}, matrix.part(part.rows, part.cols)});
}

void DeviceBackend::take_back(const Block& host, Axis whole, const Block& matrix) {
  upload_for(matrix);
  std::list<Command>& commands = recording_->commands;
  for (const Box& part : parts_of(host, whole)) {
    const Block from = matrix.part(part.rows, part.cols);
    // Downloads stay in their order.
    const auto last_needed = std::find_if(commands.rbegin(), commands.rend(), [&](const Command& earlier) {
      return std::holds_alternative<command::Download>(earlier.what) || share_entries(earlier.result, from) ||
             share_entries(earlier.tau, from);
    });
    const Block target = host.part(part.rows, part.cols);
    count_transfer(*commands.insert(last_needed.base(), {command::Download{target, from}, {}}), target);
    ++recording_->downloads;
  }
}

void DeviceBackend::count_transfer(Command& command, const Block& host) {
  const Index bytes = host.lines().total_bytes();
  recording_->transfer_bytes = std::max(recording_->transfer_bytes, bytes);
  recording_->seconds += command.seconds = double(bytes) * seconds_per_byte_copied;
  ++recording_->transfers;
}

void DeviceBackend::upload_for(const Block& block) {
  for (auto next = unsent_.begin(); next != unsent_.end();) {
    const auto upload = next++;
    if (!share_entries(upload->result, block)) continue;
    count_transfer(*upload, std::get<command::Upload>(upload->what).host);
    recording_->commands.splice(recording_->commands.end(), unsent_, upload);
  }
}

void DeviceBackend::record(Command command, std::initializer_list<const Block*> read) {
  if (command.result.empty()) return;
  for (const Block* block : read) upload_for(*block);
  upload_for(command.result);
  command.skips_after_bad_pivot = skips_after_bad_pivot_;
  command.seconds = command.launches * seconds_per_launch + command.flops / flops_per_second_;
  recording_->seconds += command.seconds;
  recording_->commands.push_back(command);
}

Index DeviceBackend::panel_width(Panel kind, const Block& matrix, Index col) const {
  switch (kind) {
    case Panel::lu: return variant_.lu_panel_width(matrix.rows - col);
    case Panel::ldl: return std::min(recording_->gemm.for_large ? 256 : 128, int(variant_.group));
    default: return DenseVariant::narrow_panel;
  }
}

// Emulation pays only from a depth of 256.
Index DeviceBackend::reflectors_per_block(Index count) const {
  return count >= 3072 ? 512 : count >= 1536 || recording_->gemm.for_large ? 256 : 128;
}

Blocking DeviceBackend::blocking(const TriangleProblem& problem) const {
  constexpr Index few = 64;
  return {variant_.group, problem.b.cols <= few ? Blocking::right_looking : Blocking::recursive};
}

void DeviceBackend::multiply(const Product& product) {
  const Block& c = product.c;
  const Index depth = product.a.cols;
  if (c.empty() || depth == 0) return;
  if (c.flipped) return multiply(product.transposed());
  const ProgramFacts& gemm = recording_->gemm.for_product({c.rows, c.cols, depth});
  // Packing takes three more launches, and a pass over each matrix. And its kernels never share out k.
  const Traits& device = device_.traits();
  const bool is_cpu = device.info.kind == DeviceKind::cpu;
  const double area = double(c.rows) * double(c.cols);
  const bool pays =
      flops_per_point(type_) * area * double(depth) >= (is_cpu ? 1e5 : 5e6 * device.info.compute_units);
  const bool occupies_device = is_cpu || area >= 4096 * device.info.compute_units;
  const bool packs = gemm.converts() || (pays && occupies_device && std::min({c.rows, c.cols, depth}) >= 64);
  packs ? multiply_packed(product, gemm) : multiply_in_place(product);
}

void DeviceBackend::multiply_in_place(const Product& product) {
  const Block& c = product.c;
  const command::Update update{product.alpha.real(), product.a, product.b, product.beta != 0.0};
  const double flops = flops_per_point(type_) * double(c.rows) * double(c.cols) * double(update.a.cols);
  recording_->product_flops += flops;
  constexpr Index least_slice = 64;
  constexpr Index depth_worth_a_launch = 4 * least_slice;
  const Index tiles = ceil_div(c.rows, variant_.update_tile()) * ceil_div(c.cols, variant_.update_tile());
  const Index groups = std::max(16, 2 * device_.traits().info.compute_units);
  const Index slices = std::min(update.a.cols / least_slice, groups / tiles);
  if (slices < 2 || update.a.cols < depth_worth_a_launch)
    return record({update, c, 1, flops}, {&update.a, &update.b});
  record({command::SlicedUpdate{update, scratch(c.rows, slices * c.cols)}, c, 2, flops},
         {&update.a, &update.b});
}

// Its buffers take an eighth of the memory at most, and a launch that is 1024 deep does not take too long.
Index DeviceBackend::tile_side(const ProgramFacts& kernel) const {
  const PanelSizes sizes{kernel, type_};
  Index side = 4096;
  for (; side > widest_block; side /= 2) {
    const Extent cube{side, side, side};
    const std::array bytes{sizes.panel_bytes(row_axis, cube), sizes.panel_bytes(col_axis, cube),
                           sizes.result_bytes(cube), sizes.scratch_bytes(cube)};
    const bool fits = std::ranges::max(bytes) <= device_.traits().largest_buffer &&
                      bytes[0] + bytes[1] + bytes[2] + bytes[3] <= device_.memory() / 8;
    if (fits && flops_per_point(type_) * double(side * side * 1024) <= launch_flops(device_.traits(), type_))
      break;
  }
  return side;
}

void DeviceBackend::multiply_packed(const Product& product, const ProgramFacts& kernel) {
  const auto& [alpha, a, b, beta, c, is_judged_by_norm] = product;
  Recording& recording = *recording_;
  const PanelSizes sizes{kernel, type_};
  const Index side = tile_side(kernel);
  // A tile across the diagonal computes entries that nobody wants, so a triangle's are narrower, unless the
  // product is so thin that launches cost more.
  const bool is_narrow = c.triangle && a.cols > 64;
  const Index rows = part_size(c.rows, side, widest_block);
  const Index cols = part_size(c.cols, is_narrow ? std::max(widest_block, side / 4) : side, widest_block);
  const Box whole{{0, c.rows}, {0, c.cols}, {0, a.cols}};
  for (Index col = 0; col < c.cols; col += cols) {
    const Box band = c.triangle.trimmed(whole.clipped_to({whole.rows, {col, col + cols}, whole.depth}));
    for (Index row = band.rows.begin; row < band.rows.end; row += rows) {
      const Box tile = band.clipped_to({{row, row + rows}, band.cols, band.depth});
      const double flops_per_term = flops_per_point(type_) * tile.area();
      const auto deepest = Index(std::clamp(launch_flops(device_.traits(), type_) / flops_per_term,
                                            double(widest_block), double(side)));
      const Index depth = part_size(a.cols, round_down(deepest, widest_block), widest_block);
      for (Index term = 0; term < a.cols; term += depth) {
        const Range terms = whole.depth.clipped_to({term, term + depth});
        const command::PackedUpdate update{
            {alpha.real(), a.part(tile.rows, terms), b.part(terms, tile.cols), beta != 0.0},
            &kernel,
            term == 0,
            terms.end == a.cols,
            is_judged_by_norm};
        const double flops = flops_per_term * double(terms.size());
        record({update, c.part(tile.rows, tile.cols), kernel.converts() ? 16 : 4, flops},
               {&update.a, &update.b});
        recording.product_flops += flops;
        if (kernel.converts()) recording.converted_flops += flops;

        const Extent size{tile.rows.size(), tile.cols.size(), terms.size()};
        for (const Axis axis : {row_axis, col_axis})
          recording.packed_bytes[axis] =
              std::max(recording.packed_bytes[axis], sizes.panel_bytes(axis, size));
        recording.sums_bytes = std::max(recording.sums_bytes, sizes.result_bytes(size));
        recording.scratch_bytes = std::max(recording.scratch_bytes, sizes.scratch_bytes(size));
      }
    }
  }
}

void DeviceBackend::substitute(const TriangleProblem& problem) {
  record({command::Substitute{problem.way, problem.t}, problem.b, 1, problem.flops()}, {&problem.t});
}

void DeviceBackend::swap_rows(const Block& block, Range rows, Direction direction) {
  record({command::SwapRows{rows, direction}, block});
}

void DeviceBackend::scale(Scalar factor, const Block& block) {
  if (factor != 1.0) record({command::Combine{factor, block}, block});
}

void DeviceBackend::copy(const Block& from, const Block& to, Direction direction) {
  record({command::Combine{1, from, direction}, to}, {&from});
}

void DeviceBackend::set_identity(const Block& block, Index first_row) {
  record({command::SetIdentity{first_row}, block});
}

void DeviceBackend::unpack_reflectors(const Block& factors, const Block& tau, const Block& v,
                                      const Block& s) {
  record({command::UnpackReflectors{factors, tau, s}, v}, {&factors, &tau});
}

void DeviceBackend::factor_lu_panel(const Block& matrix, Range cols, const Product& beside) {
  multiply(beside);
  const Block panel = matrix.part({cols.begin, matrix.rows}, cols);
  recording_->panel_rows = std::max(recording_->panel_rows, panel.rows);
  record({command::FactorLuPanel{}, panel, variant_.launches_for(panel), lu_flops(panel)});
  swap_rows(matrix.columns(cols), cols, Direction::forwards);
}

void DeviceBackend::factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) {
  multiply(beside);
  skips_after_bad_pivot_ = true;
  record({command::FactorCholeskyBlock{}, lower.part(cols, cols), 2});
  substitute(below_cholesky_block(lower, cols));
}

void DeviceBackend::factor_qr_panel(const Block& panel, const Block& tau, const Product& beside) {
  multiply(beside);
  // Each group reads the sums of all the others.
  const Index groups = std::min(ceil_div(panel.rows, variant_.lanes()), variant_.group / 2);
  const Block boards = scratch(groups + 1, 2 * (DenseVariant::narrow_panel + 1));
  record({command::FactorQrPanel{tau, boards}, panel, int(panel.cols) + 1, 2 * lu_flops(panel), tau});
}

void DeviceBackend::factor_ldl_panel(const LdlPanel& panel) {
  constexpr Index numbers_per_offer = 3;
  const Block offers = scratch(numbers_per_offer, 2 * ceil_div(panel.a.rows, variant_.lanes()) + 1);
  record({command::FactorLdlPanel{panel, offers}, panel.a, 3 * int(panel.width),
          2 * lu_flops(panel.a.columns({0, panel.width}))});
}

void DeviceBackend::reduce_panel(const ReductionPanel& panel) {
  const Block sums =
      scratch(round_up(panel.a.rows, ReductionCuts::stretch), ReductionCuts(panel.a).columns_of_sums());
  const auto launches = int(panel.reflectors()) * (panel.a.triangle ? 3 : 2) + 1;
  // A flop that waits for memory takes as long as many that do not.
  constexpr double slowness = 16;
  record({command::ReducePanel{panel, sums}, panel.a, launches, slowness * panel.flops(), panel.tau});
}

bool DeviceBackend::stop_if_pivot_was_bad() {
  skips_after_bad_pivot_ = true;
  return false;
}

}  // namespace hetero::detail
