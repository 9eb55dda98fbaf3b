#include "ops/split/lu_panel.hpp"

#include <cmath>
#include <cstring>

#include "core/entries.hpp"

namespace hetero::detail {
namespace {

Block rows_in(std::byte* memory, Type type, Index rows, Index cols) {
  return {type, memory, rows, cols, Block::padded_ld(type, cols), 1};
}

// An odd number of terms, so that the strips spread over the cache's sets.
Index pitch_for(const StripKernel& kernel, Index cols) { return (cols | 1) * kernel.term_bytes; }

// A whole number of cache lines.
Index rows_bytes(Type type, Index rows, Index cols) {
  return round_up(rows * Block::padded_ld(type, cols) * element_bytes(type), 64);
}

// |re| + |im|, rounded as the kernels round it.
double magnitude_at(const std::byte* value, Type type) {
  return with_type(type, [&]<class T>(T number) -> double {
    std::memcpy(static_cast<void*>(&number), value, sizeof number);
    return magnitude(number);
  });
}

}  // namespace

Index LuPanel::workspace_bytes(const CpuTeam& team, Type type, Index rows, Index cols) {
  const StripKernel& kernel = team.strips();
  const Index parts = team.most_parts();
  return Index(2 * (parts + 1) * sizeof(Offer)) + rows_bytes(type, cols, cols) +
         rows_bytes(type, group_size, cols) +
         (parts + ceil_div(rows, kernel.lanes)) * pitch_for(kernel, cols);
}

LuPanel::LuPanel(const CpuTeam& team, const Block& a, Range cols, Pivots pivots, std::byte* workspace)
    : panel_(a.part({cols.begin, a.rows}, cols)),
      threads_(team.threads_in_lockstep(double(panel_.rows) * double(panel_.cols))),
      kernel_(team.strips()),
      parts_(team.parts_in_lockstep(threads_)),
      first_(cols.begin),
      pivots_(pivots.subspan(cols.begin)),
      rows_per_part_(round_up(ceil_div(panel_.rows, parts_), kernel_.lanes)),
      pitch_(pitch_for(kernel_, cols.size())),
      offers_(reinterpret_cast<Offer*>(workspace)),
      top_(rows_in(workspace + 2 * (parts_ + 1) * sizeof(Offer), a.type, cols.size(), cols.size())),
      displaced_(
          rows_in(top_.data + rows_bytes(a.type, top_.rows, top_.cols), a.type, group_size, cols.size())),
      strips_of_u_(displaced_.data + rows_bytes(a.type, group_size, cols.size())),
      strips_{strips_of_u_ + parts_ * pitch_, pitch_},
      lockstep_(threads_, parts_) {}

void LuPanel::work(int thread, const Pause& pause) {
  Lockstep::Member member(lockstep_, thread, pause);
  for (Index first = 0; first < panel_.cols; first += group_size) {
    const Range group{first, std::min(panel_.cols, first + group_size)};
    member.phase([&](int part) { update(part, group); });
    for (Index col = group.begin; col < group.end; ++col)
      member.phase([&](int part) { eliminate(part, group, col); });
    member.phase([&](int part) {
      take_rows(part, group, moves_of(group, winner(group.end - 1).row));
      find_rows_of_u(part, group);
    });
    member.step_aside();
  }
  member.phase([&](int part) { store(part); });
}

void LuPanel::update(int part, Range group) {
  const Range rows = rows_of(part).clipped_to({round_down(group.begin, kernel_.lanes), panel_.rows});
  if (group.begin == 0 && rows.size() > 0)
    kernel_.load(source_from(rows.begin), rows.size(), panel_.cols, strips_from(rows.begin, 0));
  for (Index row = rows.begin; row < rows.end && group.begin > 0; row += kernel_.lanes)
    kernel_.subtract(strips_from(row, 0).data, group.begin, group.end, {top_.data, 1, top_.row_stride});
  offer(part, group, group.begin);
}

void LuPanel::offer(int part, Range group, Index col) {
  const Strips strips = strips_from(0, group.begin);
  if (owns(part, col)) {
    Offer& diagonal = offer_of(parts_, col);
    kernel_.read_lane(strips, col, 0, group.size(), diagonal.values.data());
    diagonal.row = col;
    diagonal.magnitude =
        magnitude_at(&diagonal.values[(col - group.begin) * element_bytes(panel_.type)], panel_.type);
  }
  const Range rows = rows_of(part).clipped_to({col + 1, panel_.rows});
  Offer& best = offer_of(part, col);
  if (rows.size() <= 0) {
    best.magnitude = 0;
    return;
  }
  best.row = kernel_.largest(strips_, rows.begin, rows.end, col, &best.magnitude);
  kernel_.read_lane(strips, best.row, 0, group.size(), best.values.data());
}

// As in LAPACK, the first of equals wins, and a NaN only if it is on the diagonal.
const LuPanel::Offer& LuPanel::winner(Index col) const {
  const Offer* best = &offer_of(parts_, col);
  for (int part = 0; part < parts_; ++part) {
    if (offer_of(part, col).magnitude > best->magnitude) best = &offer_of(part, col);
  }
  return *best;
}

void LuPanel::eliminate(int part, Range group, Index col) {
  const Offer& pivot = winner(col);
  const Strips strips = strips_from(0, group.begin);
  if (owns(part, pivot.row))
    kernel_.write_lane(strips, pivot.row, 0, group.size(), offer_of(parts_, col).values.data());
  // The first part has the fewest rows left.
  if (part == 0) {
    pivots_[col] = first_ + pivot.row + 1;
    std::memcpy(top_.at(col, group.begin), pivot.values.data(), group.size() * element_bytes(panel_.type));
    if (pivot.magnitude == 0 && info_ == 0) info_ = first_ + col + 1;
  }
  const Range rows = rows_of(part).clipped_to({col + 1, panel_.rows});
  if (rows.size() > 0)
    kernel_.eliminate(strips, rows.begin, rows.end, col - group.begin, group.size(), pivot.values.data());
  col + 1 < group.end ? offer(part, group, col + 1) : give_rows(part, group, moves_of(group, pivot.row));
}

// The last pivot may not have been written down yet.
LuPanel::Moves LuPanel::moves_of(Range group, Index last_pivot) const {
  Moves moves{};
  const auto place_of = [&](Index row) {
    const Index place = std::find(moves.to.begin(), moves.to.begin() + moves.count, row) - moves.to.begin();
    if (place == moves.count) moves.to[place] = moves.from[moves.count++] = row;
    return place;
  };
  for (Index row = group.begin; row < group.end; ++row) place_of(row);
  for (Index row = group.begin; row < group.end; ++row) {
    const Index pivot = row + 1 < group.end ? pivots_[row] - 1 - first_ : last_pivot;
    std::swap(moves.from[row - group.begin], moves.from[place_of(pivot)]);
  }
  return moves;
}

void LuPanel::give_rows(int part, Range group, const Moves& moves) {
  for (Index move = 0; move < moves.count; ++move) {
    if (!owns(part, moves.from[move])) continue;
    std::byte* to = move < group.size() ? top_.at(moves.to[move], 0) : displaced_.at(move - group.size(), 0);
    kernel_.read_lane(strips_, moves.from[move], 0, group.begin, to);
    kernel_.read_lane(strips_, moves.from[move], group.end, panel_.cols, to);
  }
}

void LuPanel::take_rows(int part, Range group, const Moves& moves) {
  for (Index move = group.size(); move < moves.count; ++move) {
    if (!owns(part, moves.to[move])) continue;
    const std::byte* from = displaced_.at(move - group.size(), 0);
    kernel_.write_lane(strips_, moves.to[move], 0, group.begin, from);
    kernel_.write_lane(strips_, moves.to[move], group.end, panel_.cols, from);
  }
}

// Here a strip has a lane for each column, and a term for each row.
void LuPanel::find_rows_of_u(int part, Range group) {
  const Strips strip{strips_of_u_ + part * pitch_, 0};
  const Strips found{static_cast<std::byte*>(strip.data) + group.begin * kernel_.term_bytes, 0};
  const Index lanes = kernel_.lanes;
  for (Index col = group.end + (parts_ - 1 - part) * lanes; col < panel_.cols; col += parts_ * lanes) {
    const Index count = std::min(lanes, panel_.cols - col);
    kernel_.load({top_.at(0, col), 1, top_.row_stride, false}, count, group.end, strip);
    kernel_.solve(strip.data, group.begin, group.end, {top_.data, top_.row_stride, 1}, true);
    kernel_.store(found, count, group.size(), {top_.at(group.begin, col), 1, top_.row_stride, false});
  }
}

void LuPanel::store(int part) {
  const Range rows = rows_of(part).clipped_to({round_down(panel_.cols, kernel_.lanes), panel_.rows});
  if (rows.size() > 0)
    kernel_.store(strips_from(rows.begin, 0), rows.size(), panel_.cols, source_from(rows.begin));
  // The rows of `top` are shared out too, but for those of a strip that has just been stored.
  const Index before_strips = round_down(panel_.cols, kernel_.lanes);
  for (const Range some : {part_of(before_strips, parts_, part, 8), rows.clipped_to({0, panel_.cols})})
    copy(top_.part(some, {0, panel_.cols}), panel_.part(some, {0, panel_.cols}));
}

Range LuPanel::rows_of(int part) const {
  return {part * rows_per_part_, std::min(panel_.rows, (part + 1) * rows_per_part_)};
}

bool LuPanel::owns(int part, Index row) const {
  return row >= rows_of(part).begin && row < rows_of(part).end;
}

// `row` begins a strip.
Strips LuPanel::strips_from(Index row, Index col) const {
  return {
      static_cast<std::byte*>(strips_.data) + row / kernel_.lanes * strips_.pitch + col * kernel_.term_bytes,
      strips_.pitch};
}

StripSource LuPanel::source_from(Index row) const {
  return {panel_.at(row, 0), panel_.row_stride, panel_.col_stride, false};
}

}  // namespace hetero::detail
