#include "show/svg.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

std::string close_shape(std::string_view tag, std::string_view tip) {
  return tip.empty() ? "/>\n" : fmt::format("><title>{}</title></{}>\n", escaped(tip), tag);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : valid_utf8(text)) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += static_cast<unsigned char>(c) < ' ' && c != '\n' ? ' ' : c;  // XML forbids controls
    }
  }
  return result;
}

void Svg::rect(const Box& box, std::string_view fill, std::string_view tip, std::string_view outline) {
  shapes_ += fmt::format(
      R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}" stroke="{}" stroke-width="0.5"{})",
      box.x, box.y, box.width, box.height, fill, outline, close_shape("rect", tip));
}

void Svg::dot(Point centre, double radius, std::string_view fill, std::string_view tip) {
  shapes_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" stroke="white"{})", centre.x,
                         centre.y, radius, fill, close_shape("circle", tip));
}

void Svg::line(const std::vector<Point>& points, std::string_view colour, double width, bool dashed) {
  shapes_ += R"(<polyline points=")";
  for (const Point& point : points) shapes_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  shapes_ += fmt::format(R"(" fill="none" stroke="{}" stroke-width="{}"{}/>{})", colour, width,
                         dashed ? R"( stroke-dasharray="5 4")" : "", '\n');
}

void Svg::text(Point at, std::string_view words, Anchor anchor, std::string_view colour) {
  constexpr std::array anchors{"start", "middle", "end"};
  shapes_ +=
      fmt::format(R"(<text x="{:.1f}" y="{:.1f}" dy="0.35em" text-anchor="{}" fill="{}">{}</text>{})", at.x,
                  at.y, anchors.at(static_cast<std::size_t>(anchor)), colour, escaped(words), '\n');
}

void Svg::upward_text(Point centre, std::string_view words) {
  shapes_ += fmt::format("<g transform=\"translate({:.1f} {:.1f}) rotate(-90)\">", centre.x, centre.y);
  text({}, words, Anchor::middle);
  shapes_ += "</g>\n";
}

std::string Svg::finish(double width, double height) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" role="img" font-family="sans-serif" font-size="13">
<title>{2}</title>
<rect width="100%" height="100%" fill="white"/>
{3}</svg>
)",
      width, height, escaped(title_), shapes_);
}

double tick_step(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / 7)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (most <= 7 * factor * power) return factor * power;
  }
  return 10 * power;
}

}  // namespace hetero::cli
