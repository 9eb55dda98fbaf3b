#include "show/progress_bar.hpp"

#include <algorithm>
#include <cstdio>

#include "platform/console.hpp"

namespace hetero::cli {

ProgressBar::~ProgressBar() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(drawn_width_), "");
}

std::function<void(double)> ProgressBar::callback() {
  if (!detail::stderr_is_terminal()) return {};
  return [this](double part) { draw(part); };
}

void ProgressBar::draw(double part) {
  constexpr int width = 40;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  part = std::clamp(part, 0.0, 1.0);
  std::string bar(static_cast<std::size_t>(part * width), '#');
  bar.resize(width, '.');
  drawn_width_ =
      std::max(0, std::fprintf(stderr, "\r%s [%s] %3.0f%%", label_.c_str(), bar.c_str(), 100 * part));
}

}  // namespace hetero::cli
