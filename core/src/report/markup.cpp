#include "core/src/report/markup.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

namespace matchstick::detail::html {
namespace {

constexpr double top = 10;
constexpr double digit_width = 7;

std::string with_commas(std::string digits) {
  const std::size_t sign = digits.starts_with('-') ? 1 : 0;
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > sign + 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return sign > 0 ? "−" + digits.substr(1) : digits;
}

int decade_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

/// Formats a value down to the digit of 10^`last`. `size` chooses between fixed and scientific
/// notation, so that all the ticks of an axis use the same one.
std::string digits_of(double value, double size, int last) {
  if (std::abs(value) <= std::pow(10, last) / 2 && (value == 0 || last < 0)) return "0";
  if (size >= 1e-4 && size < 1e10)
    return with_commas(fmt::format("{:.{}f}", value, std::max(0, -last)));
  const int first = decade_of(std::abs(value));
  return with_commas(
             fmt::format("{:.{}f}", value / std::pow(10, first), std::clamp(first - last, 0, 14))) +
         "e" + integer(first);
}

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

/// Makes a horizontal scale with as many ticks as have room for their labels.
Scale horizontal_scale(const Axis& axis, double length) {
  for (double steps = 6;; --steps) {
    Scale scale(axis, steps);
    const auto count = static_cast<double>(scale.ticks().size());
    if (steps == 1 || count * (scale.label_width() + 16) <= length) return scale;
  }
}

}  // namespace

std::string escaped(std::string_view text, Index max_width) {
  std::string out;
  while (!text.empty()) {
    std::int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()),
                                       std::ssize(text), &code);
    max_width -= std::max(utf8proc_charwidth(code), 1);
    if (max_width < 0) return out + "…";
    const std::string_view letter = text.substr(0, std::max<Index>(size, 1));
    text.remove_prefix(letter.size());
    if (size < 0 || (code != '\n' && utf8proc_category(code) == UTF8PROC_CATEGORY_CC)) {
      out += "\ufffd";
    } else {
      out += code == '&'   ? "&amp;"
             : code == '<' ? "&lt;"
             : code == '>' ? "&gt;"
             : code == '"' ? "&quot;"
                           : letter;
    }
  }
  return out;
}

std::string name(std::string_view text) {
  return fmt::format(R"(<bdi title="{0}">{0}</bdi>)", escaped(text, 80));
}

std::string number(std::optional<double> value, double size) {
  if (!value || !std::isfinite(*value)) return "–";
  if (size <= 0) size = std::abs(*value);
  return digits_of(*value, std::max(size, std::abs(*value)), size > 0 ? decade_of(size) - 3 : 0);
}

std::string integer(Index count) { return with_commas(std::to_string(count)); }

std::string percent(std::optional<double> share) {
  return share && std::isfinite(*share) ? digits_of(100 * *share, 1, -2) + "%" : number({});
}

std::string card(std::string_view title, std::string_view body, std::string_view note, bool wide) {
  return fmt::format("<section{}><h2>{}</h2>\n{}\n<p>{}</p></section>\n",
                     wide ? R"( class="wide")" : "", title, body, note);
}

std::string table(const std::vector<Cells>& rows, std::string_view style) {
  std::string text = fmt::format(R"(<div class="scroll"><table class="{}">)", style);
  for (const Cells& row : rows) {
    text += "\n<tr>";
    for (const std::string& cell : row) text += (&row == rows.data() ? "<th>" : "<td>") + cell;
  }
  return text + "</table></div>";
}

std::string legend_entry(std::string_view style, std::string_view text) {
  return fmt::format(
      R"(<span class="key"><svg viewBox="0 0 18 8"><path class="{}" d="M0 4h18"/></svg>{}</span> )",
      style, text);
}

void Extent::add(double value) {
  if (!std::isfinite(value)) return;
  constexpr double largest = 1e300;  // This keeps differences finite.
  low = std::min(low, std::clamp(value, -largest, largest));
  high = std::max(high, std::clamp(value, -largest, largest));
}

Scale::Scale(const Axis& axis, double steps)
    : extent_(axis.extent.empty() ? Extent{0, 1} : axis.extent),
      logarithmic_(axis.kind == Axis::Kind::decay && extent_.low > 1e-100 && extent_.high < 1e100 &&
                   extent_.high > 20 * extent_.low) {
  logarithmic_ ? tick_by_decades(steps) : tick_evenly(axis.kind, steps);
}

void Scale::tick_evenly(Axis::Kind kind, double steps) {
  auto& [low, high] = extent_;
  const Extent given = extent_;
  const bool counts = kind == Axis::Kind::counts;
  const bool shares = kind == Axis::Kind::shares;
  if (const double size = std::max(-low, high); high - low <= std::max(1e-12 * size, 1e-300)) {
    const double room = counts ? 1 : size > 1e-290 ? size / 10 : 0.1;
    low = shares ? std::max(low - room, 0.0) : low - room;
    high = shares ? std::min(high + room, 1.0) : high + room;
  }
  const double least = std::max((high - low) / steps, counts ? 1.0 : 0.0);
  const double unit = std::pow(10, decade_of(least));
  const double step = unit * (least > 6 * unit     ? 10
                              : least > 2.5 * unit ? 5
                              : least > 1.2 * unit ? 2
                                                   : 1);
  const auto first =
      static_cast<Index>(counts ? std::ceil(low / step) : std::floor(low / step + 1e-9));
  const auto last =
      static_cast<Index>(counts ? std::floor(high / step) : std::ceil(high / step - 1e-9));
  if (counts && low == 1 && step > 2) ticks_.push_back({1, "1"});
  for (Index i = first; i <= last; ++i) {
    const double value = static_cast<double>(i) * step;
    if (counts && (value < given.low || value > given.high)) continue;
    ticks_.push_back({value, shares || kind == Axis::Kind::changes
                                 ? digits_of(100 * value, 1, decade_of(step) + 2) + "%"
                                 : digits_of(value, std::max(-low, high), decade_of(step))});
  }
  for (Tick& tick : ticks_) {
    extent_.add(tick.value);
    if (kind == Axis::Kind::years) std::erase(tick.label, ',');
  }
}

void Scale::tick_by_decades(double steps) {
  const int first = decade_of(extent_.low);
  const int last = decade_of(extent_.high);
  const int stride = 1 + static_cast<int>((last - first) / (steps + 1));
  const std::vector<double> factors = last - first < 3   ? std::vector{1.0, 2.0, 5.0}
                                      : last - first < 5 ? std::vector{1.0, 3.0}
                                                         : std::vector{1.0};
  for (int decade = first; ticks_.empty() || ticks_.back().value < extent_.high; decade += stride) {
    for (const double factor : factors) {
      const double value = factor * std::pow(10, decade);
      if (value <= extent_.low) ticks_.clear();
      ticks_.push_back({value, digits_of(value, value, decade)});
      if (value >= extent_.high) break;
    }
  }
  extent_ = {ticks_.front().value, ticks_.back().value};
}

double Scale::place(double value) const {
  const auto along = [&](double at) { return logarithmic_ ? std::log(at) : at; };
  const auto [low, high] = extent_;
  return (along(std::clamp(value, low, high)) - along(low)) / (along(high) - along(low));
}

double Scale::label_width() const {
  std::size_t longest = 0;
  for (const Tick& tick : ticks_) longest = std::max(longest, tick.label.size());
  return digit_width * static_cast<double>(longest);
}

Plot::Plot(const Axis& x, const Axis& y, double height)
    : y_(y, 5),
      left_(y_.label_width() + 36),
      bottom_(height - 42),
      x_(horizontal_scale(x, width - left_)),
      right_(width - std::max(x_.label_width() / 2 + 2, 8.0)),
      text_(fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">)", width,
                        height, y.title, x.title)) {
  const auto write = [&](Point at, std::string_view style, std::string_view text) {
    text_ +=
        fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", at.x, at.y, style, text);
  };
  for (const Scale::Tick& tick : y_.ticks()) {
    const double at = pixel({0, tick.value}).y;
    segment({left_, at}, {right_, at}, "grid");
    write({left_ - 7, at + 4}, "end", tick.label);
  }
  for (const Scale::Tick& tick : x_.ticks()) {
    const double at = pixel({tick.value, 0}).x;
    segment({at, bottom_}, {at, bottom_ + 4}, "axis");
    write({at, bottom_ + 18}, "tick", tick.label);
  }
  segment({left_, bottom_}, {right_, bottom_}, "axis");
  write({(left_ + right_) / 2, height - 5}, "title", x.title);
  write({-(top + bottom_) / 2, 12}, "title turned",
        y.title + (y_.logarithmic() ? " (log scale)" : ""));
}

Point Plot::pixel(Point point) const {
  return {std::lerp(left_, right_, x_.place(point.x)), std::lerp(bottom_, top, y_.place(point.y))};
}

void Plot::segment(Point from, Point to, std::string_view style) {
  text_ += fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f} {:.1f} {:.1f}"/>)", style, from.x,
                       from.y, to.x, to.y);
}

void Plot::rule_at_x(double x, std::string_view style) {
  const double at = pixel({x, 0}).x;
  segment({at, top}, {at, bottom_}, style);
}

void Plot::line(std::span<const Point> points, std::string_view style) {
  text_ += fmt::format(R"(<polyline class="{}" points=")", style);
  for (const Point point : points) {
    if (is_finite(point)) text_ += fmt::format("{:.1f},{:.1f} ", pixel(point).x, pixel(point).y);
  }
  text_ += "\"/>\n";
}

void Plot::dots(std::span<const Point> points, std::string_view style, double radius) {
  text_ += fmt::format(R"(<g class="dots {}">)", style);
  for (const Point point : points) {
    if (!is_finite(point)) continue;
    const auto [x, y] = pixel(point);
    text_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", x, y, radius);
  }
  text_ += "</g>\n";
}

}  // namespace matchstick::detail::html
