#pragma once

// These build a page's text, numbers, tables and plots, with the CSS classes of style.hpp.

#include <cmath>
#include <matchstick/kernels/scalar.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace matchstick::detail::html {

/// Escapes any bytes as valid HTML text, cut to about the width of `max_width` Latin letters.
std::string escaped(std::string_view text, Index max_width);
/// Escapes a name from the user's data, and isolates it in case it is written right to left.
std::string name(std::string_view text);

/// Formats a value down to the fourth significant digit of `size`, which defaults to the value.
/// It keeps all the digits before the point, and gives a dash if there is no value.
std::string number(std::optional<double> value, double size = 0);
/// Formats an integer with commas between the thousands.
std::string integer(Index count);
std::string percent(std::optional<double> share);

/// These three take HTML, so the user's text must be escaped first.
std::string card(std::string_view title, std::string_view body, std::string_view note = "",
                 bool wide = false);
using Cells = std::vector<std::string>;
/// The first row is the heading.
std::string table(const std::vector<Cells>& rows, std::string_view style = "");
std::string legend_entry(std::string_view style, std::string_view text);

/// The range of the finite values that were added.
struct Extent {
  double low = INFINITY;
  double high = -INFINITY;

  void add(double value);
  bool empty() const { return low > high; }
};

struct Axis {
  enum class Kind : std::uint8_t {
    plain,
    counts,   ///< The ticks are whole numbers.
    shares,   ///< The ticks are percentages.
    changes,  ///< The ticks are percentages, of either sign.
    years,    ///< The ticks have no commas.
    decay,    ///< The scale is logarithmic if the values are positive and far apart.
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

  /// The ticks divide the axis into about `steps` intervals.
  Scale(const Axis& axis, double steps);

  /// Maps a value to a position from 0 to 1 along the axis.
  double place(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  /// Returns the width of the longest label, in pixels.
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

  /// A style of "area" closes and fills the line.
  void line(std::span<const Point> points, std::string_view style);
  void dots(std::span<const Point> points, std::string_view style, double radius);
  void rule_at_x(double x, std::string_view style);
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
