// A progress bar on standard error, which appears only on a terminal and only once work has taken a while.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace hetero::cli {

class ProgressBar {
 public:
  explicit ProgressBar(std::string label) : label_(std::move(label)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();  // erases it

  // Takes the finished part, from 0 to 1. Empty when there is no terminal.
  std::function<void(double)> callback();

 private:
  void draw(double part);

  std::string label_;
  std::chrono::steady_clock::time_point next_draw_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  std::size_t drawn_width_ = 0;
};

}  // namespace hetero::cli
