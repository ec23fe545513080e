#pragma once

// The pieces of a page: text, numbers, tables and plots. They use the classes in style.hpp.

#include <cmath>
#include <matchstick/kernels/scalar.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace matchstick::detail::html {

/// Any bytes as valid UTF-8 that has no markup, cut to about the width of `most` Latin letters.
std::string escaped(std::string_view text, Index most);
/// A user's name for something, kept from reordering the text around it.
std::string name(std::string_view text);

/// Down to the fourth digit of `size`, or else of itself, with all its whole digits. A dash for
/// none.
std::string number(std::optional<double> value, double size = 0);
/// With commas between the thousands.
std::string whole(Index count);
std::string percent(std::optional<double> share);

/// The arguments of these are markup.
std::string card(std::string_view title, std::string_view body, std::string_view note = "",
                 bool wide = false);
using Cells = std::vector<std::string>;
/// The first row is the heading.
std::string table(const std::vector<Cells>& rows, std::string_view style = "");
/// An entry of a legend.
std::string key(std::string_view style, std::string_view text);

/// The span of the finite values that it has been given.
struct Extent {
  double low = INFINITY;
  double high = -INFINITY;

  void add(double value);
  bool empty() const { return low > high; }
};

struct Axis {
  enum class Kind : std::uint8_t {
    plain,
    counts,  ///< whole numbers
    shares,  ///< as percentages
    decay,   ///< logarithmic, if the values are positive and far apart
  };
  std::string title;
  Extent extent;
  Kind kind = Kind::plain;
};

/// An axis with round ticks.
class Scale {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// With about `steps` steps between the ticks.
  Scale(const Axis& axis, double steps);

  /// From 0 at one end to 1 at the other.
  double place(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  /// The room that the longest label needs.
  double label_width() const;
  bool logarithmic() const { return logarithmic_; }

 private:
  void tick_evenly(Axis::Kind kind, double steps);
  void tick_by_decades(double steps);

  Extent extent_;
  bool logarithmic_;
  std::vector<Tick> ticks_;
};

struct Point {
  double x;
  double y;
};

/// An SVG chart. Points that aren't finite are left out.
class Plot {
 public:
  static constexpr double width = 480;

  Plot(const Axis& x, const Axis& y, double height = 270);

  /// A style of "area" closes and fills it.
  void line(std::span<const Point> points, std::string_view style);
  void dots(std::span<const Point> points, std::string_view style, double radius);
  /// A line from top to bottom, or from side to side.
  void rule_at_x(double x, std::string_view style);
  void rule_at_y(double y, std::string_view style);
  std::string svg() const { return text_ + "</svg>"; }

 private:
  Point pixel(Point point) const;
  void segment(Point from, Point to, std::string_view style);

  Scale y_;
  double left_;
  double bottom_;
  Scale x_;
  double right_;
  std::string text_;
};

}  // namespace matchstick::detail::html
