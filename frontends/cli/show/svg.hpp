// Just enough SVG for a few plots. A picture carries its own styles and background, so it can be saved alone.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hetero::cli {

// Safe as text and in attributes, in HTML and XML. What is not valid UTF-8 becomes U+FFFD.
std::string escaped(std::string_view text);

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return x + width; }
  [[nodiscard]] double bottom() const { return y + height; }
};

enum class Anchor { start, middle, end };

inline constexpr std::string_view ink_colour = "#24292f";

class Svg {
 public:
  explicit Svg(std::string_view title) : title_(title) {}

  // A tip shows when the pointer rests on the shape.
  void rect(const Box& box, std::string_view fill, std::string_view tip = {},
            std::string_view outline = "none");
  void dot(Point centre, double radius, std::string_view fill, std::string_view tip = {});
  void line(const std::vector<Point>& points, std::string_view colour, double width = 1, bool dashed = false);
  void text(Point at, std::string_view words, Anchor anchor = Anchor::start,
            std::string_view colour = ink_colour);
  void upward_text(Point centre, std::string_view words);

  [[nodiscard]] std::string finish(double width, double height) const;

 private:
  std::string title_;
  std::string shapes_;
};

// Maps the values from 0 to `most` onto pixels.
struct Axis {
  double most = 1;
  double from = 0;
  double to = 1;

  [[nodiscard]] double operator()(double value) const { return from + (to - from) * value / most; }
};

// 1, 2 or 5 times a power of ten, such that about six steps reach `most`.
double tick_step(double most);

}  // namespace hetero::cli
