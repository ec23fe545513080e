#include "apps/python/src/bindings.hpp"
#include "core/internal/export.hpp"
#include "core/internal/frame_prediction.hpp"

namespace matchstick::python {
namespace {

using detail::FrameRows;

/// Hands the values over to NumPy, as one vector, without a copy.
template <class T>
nb::object to_numpy(std::vector<T> values) {
  auto* const held = new std::vector<T>(std::move(values));
  const nb::capsule owner(held, [](void* it) noexcept { delete static_cast<std::vector<T>*>(it); });
  return nb::ndarray<nb::numpy, T>(held->data(), {held->size()}, owner).cast();
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

void predict_into(const Model& model, const Array& rows, const Array& out, std::uintptr_t stream) {
  const ConstView place = view_of(out);  // The package has just made `out`, so it is writable.
  const View writable(const_cast<void*>(place.data), place.scalar, place.rows, place.columns,
                      place.device);
  model.predict(view_of(rows), writable, stream_of(stream));
}

void bind_rows(nb::module_& module) {
  nb::class_<FrameRows>(module, "Rows")
      .def_static(
          "find",
          [](const Model& model, const SharedFrame& frame) { return FrameRows(model, frame); },
          ReleasesGil())
      .def_prop_ro("count", &FrameRows::count)
      .def("notes", &FrameRows::notes, ReleasesGil())
      .def("values",
           [](const FrameRows& rows) {
             return to_numpy(without_gil([&] { return rows.predict(); }));
           })
      .def("choices",
           [](const FrameRows& rows) {
             return to_numpy(without_gil([&] { return rows.choose(); }));
           })
      .def("intervals",
           [](const FrameRows& rows, double level) {
             auto [low, high] = without_gil([&] { return rows.intervals(level); });
             return nb::make_tuple(to_numpy(std::move(low)), to_numpy(std::move(high)));
           })
      .def("explain",
           [](const FrameRows& rows) {
             auto [base, predictions, shares] = without_gil([&] { return rows.explain(); });
             return nb::make_tuple(to_numpy(std::move(base)), to_numpy(std::move(predictions)),
                                   to_numpy(std::move(shares)));
           })
      .def("importances", &FrameRows::importances, ReleasesGil());
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::enum_<Task>(module, "Task")
      .value("classification", Task::classification)
      .value("multilabel", Task::multilabel)
      .value("regression", Task::regression);
  module.def("labels_in", detail::labels_in);

  nb::class_<Model>(module, "Model")
      .def_static(
          "load", [](const std::filesystem::path& path) { return Model::load(path); },
          ReleasesGil())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes, const std::string& device) {
                    const std::string copy(bytes.c_str(), bytes.size());
                    return without_gil(
                        [&] { return detail::model_from_bytes(copy, Device::parse(device)); });
                  })
      .def("to_bytes",
           [](const Model& model) {
             const std::string bytes = detail::bytes_of(model);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("save", &Model::save, ReleasesGil())
      .def(
          "export",
          [](const Model& model, const std::filesystem::path& file) {
            return detail::export_model(model, file);
          },
          ReleasesGil())
      .def("task", &Model::task)
      .def("input_names", &Model::input_names)
      .def("output_names", &Model::output_names)
      .def("layout",
           [](const Model& model) {
             const detail::TrainingLayout layout = detail::layout_of(model);
             return nb::make_tuple(layout.has_names, layout.columns, layout.input_positions);
           })
      .def("rows_with_classes", detail::rows_with_classes, ReleasesGil())
      .def("predict_into", predict_into, ReleasesGil())
      .def("classify",
           [](const Model& model, const Array& rows) {
             return to_numpy(without_gil([&] { return model.classify(view_of(rows)); }));
           })
      .def("threshold", &Model::threshold);
  bind_rows(module);
}

}  // namespace matchstick::python
