#include <algorithm>
#include <cmath>
#include <limits>

#include "apps/python/src/arrow.hpp"
#include "apps/python/src/bindings.hpp"

namespace matchstick::python {
namespace {

using detail::Frame;
using detail::FrameColumn;

void add(Frame& frame, FrameColumn column) {
  if (frame.columns.empty()) frame.rows = column.rows();
  frame.columns.push_back(std::move(column));
}

void add_numbers(Frame& frame, const Array& array) {
  const ConstView all = view_of(array);
  const auto owner = std::make_shared<const Array>(array);
  for (Index i = 0; i < all.columns; ++i)
    add(frame, {.numbers = all.slice_columns(i, 1), .owner = owner});
}

void add_dates(Frame& frame,
               const nb::ndarray<const std::int64_t, nb::ndim<1>, nb::device::cpu>& ticks,
               std::int64_t per_second) {
  constexpr std::int64_t not_a_time = std::numeric_limits<std::int64_t>::min();
  std::vector<double> days(ticks.size());
  for (std::size_t row = 0; row < days.size(); ++row)
    days[row] = ticks(row) == not_a_time ? NAN : detail::days_of(ticks(row), per_second);
  FrameColumn column{.type = FrameColumn::Type::date};
  column.hold(std::move(days));
  add(frame, std::move(column));
}

/// Adds an object as a CSV file would have it. Returns false if it is a collection or bytes.
bool add_object(nb::handle object, detail::TextCells& cells) {
  const bool is_text = nb::isinstance<nb::str>(object);
  if (!is_text && PyType_GetSlot(Py_TYPE(object.ptr()), Py_tp_iter) != nullptr) return false;
  const nb::str text(object);
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  const std::string_view cell(bytes, size);
  const bool is_gap = !is_text && (cell == "None" || cell == "nan" || cell == "NaN" ||
                                   cell == "<NA>" || cell == "NaT");
  cells.add(is_gap ? "" : cell);
  return true;
}

void add_objects(Frame& frame, const nb::list& objects) {
  FrameColumn column{.type = FrameColumn::Type::text, .is_printed = true};
  for (const nb::handle object : objects) {
    if (nb::isinstance<nb::str>(object)) column.is_printed = false;
    if (add_object(object, column.texts)) continue;
    column = {.type = FrameColumn::Type::other};
    column.hold(std::vector<double>(objects.size()));
    break;
  }
  add(frame, std::move(column));
}

void add_arrow(Frame& frame, const nb::capsule& capsule) {
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  const nb::gil_scoped_release released;
  for (FrameColumn& column : read_arrow(*static_cast<ArrowArrayStream*>(stream)))
    add(frame, std::move(column));
}

}  // namespace

void bind_frame(nb::module_& module) {
  nb::class_<Frame>(module, "Frame")
      .def("__init__", [](Frame* self, const std::string& source,
                          bool has_names) { new (self) Frame{source, has_names}; })
      .def_ro("has_names", &Frame::has_names)
      .def_ro("rows", &Frame::rows)
      .def_prop_ro("width", [](const Frame& frame) { return frame.columns.size(); })
      .def("names",
           [](const Frame& frame) {
             std::vector<std::string> names;
             std::ranges::transform(frame.columns, std::back_inserter(names), &FrameColumn::name);
             return names;
           })
      .def("set_name", [](Frame& frame, Index column,
                          const std::string& name) { frame.columns.at(column).name = name; })
      .def("set_category",
           [](Frame& frame, Index column) { frame.columns.at(column).is_category = true; })
      .def("add_numbers", add_numbers)
      .def("add_dates", add_dates)
      .def("add_objects", add_objects)
      .def("add_arrow", add_arrow);
}

}  // namespace matchstick::python
