#include <matchstick/matchstick.hpp>

#include "apps/python/src/bindings.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::python {

ConstView view_of(const Array& array) {
  const bool is_cuda = array.device_type() == nb::device::cuda::value;
  if (!is_cuda && array.device_type() != nb::device::cpu::value)
    detail::reject("an array must be on the CPU or on a CUDA GPU");
  if (array.ndim() < 1 || array.ndim() > 2)
    detail::reject("an array must have 1 or 2 dimensions, but has {}", array.ndim());
  const nb::dlpack::dtype type = array.dtype();
  if (type != nb::dtype<float>() && type != nb::dtype<double>() &&
      type != nb::dtype<std::int32_t>())
    detail::reject("an array on a GPU must hold float32 or float64, or classes as int32");
  const Scalar scalar = type == nb::dtype<float>()    ? Scalar::float32
                        : type == nb::dtype<double>() ? Scalar::float64
                                                      : Scalar::int32;
  const bool is_matrix = array.ndim() == 2;
  return ConstView(array.data(), scalar, array.shape_ptr()[0], is_matrix ? array.shape_ptr()[1] : 1,
                   is_cuda ? Device::cuda(array.device_id()) : Device::cpu())
      .strided(array.stride(0), is_matrix ? array.stride(1) : 1);
}

}  // namespace matchstick::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace matchstick;
  // An interpreter need not free its objects before it exits, so these would be false alarms.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
  });
  module.attr("version") = std::string(version());
  module.def("gpu_count", &Device::cuda_count);
  python::bind_frame(module);
  python::bind_model(module);
  python::bind_trainer(module);
}
