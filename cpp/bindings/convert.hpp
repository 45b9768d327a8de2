// Between NumPy arrays and the core's types. The Python layer has checked shapes and dtypes.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "leapfit/solve.hpp"

namespace leapfit::bindings {

namespace py = pybind11;

// An array that was unpickled in place, as Dask does, may be unaligned. Then it is copied.
inline constexpr int kConverted = py::array::forcecast | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};
using Doubles = py::array_t<double, py::array::f_style | kConverted>;
using Positions = py::array_t<Index, py::array::c_style | kConverted>;

void bind_fit(py::module_& module);
void bind_stack(py::module_& module);
void bind_ranking(py::module_& module);
void bind_search(py::module_& module);
void bind_listing(py::module_& module);

inline Eigen::Map<const Vector> as_vector(const Doubles& array) { return {array.data(), array.size()}; }

inline Eigen::Map<const Matrix> as_matrix(const Doubles& array) {
  return {array.data(), array.shape(0), array.ndim() > 1 ? array.shape(1) : 1};
}

inline Eigen::Map<Matrix> as_output(Doubles& array) {
  return {array.mutable_data(), array.shape(0), array.ndim() > 1 ? array.shape(1) : 1};
}

inline Indices as_indices(const Positions& array) { return {array.data(), array.data() + array.size()}; }

// A new array in Fortran order. pybind11's constructors also allocate vectors for its shape and strides,
// which takes longer than making a small array does.
template <class Array>
Array empty_array(int dimensions, const Index* shape) {
  const auto& numpy = py::detail::npy_api::get();
  PyObject* type = py::dtype::of<typename Array::value_type>().release().ptr();
  PyObject* array = numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, type, dimensions, shape, nullptr,
                                                nullptr, py::array::f_style, nullptr);
  if (!array) throw py::error_already_set();
  return py::reinterpret_steal<Array>(array);
}

// Results are copied if small, and otherwise handed over with their memory.
template <class Dense>
py::array to_numpy(Dense values) {
  constexpr int dimensions = Dense::IsVectorAtCompileTime ? 1 : 2;
  const Index shape[] = {values.rows(), values.cols()};
  if (values.size() < 1024) {
    auto array = empty_array<Doubles>(dimensions, shape);
    std::copy_n(values.data(), values.size(), array.mutable_data());
    return array;
  }
  auto* owned = new Dense(std::move(values));
  return Doubles(std::vector<Index>(shape, shape + dimensions), owned->data(),
                 py::capsule(owned, [](void* p) { delete static_cast<Dense*>(p); }));
}

inline py::array to_numpy(Indices values) {
  const Index size = length(values);
  auto array = empty_array<Positions>(1, &size);
  std::copy_n(values.data(), size, array.mutable_data());
  return array;
}

// The table of an intercept, if asked for, and X: an array, or a leapfit.arrays.columns.Columns.
Table design_table(py::handle x, bool intercept);

// `weights` is None or a contiguous array of doubles.
Problem as_problem(py::handle x, const py::array& y, py::handle weights, bool intercept);

// A factor is the tuple (r, shift, responses, intercept, nobs, log_weights).
Factor as_factor(const py::tuple& fields);
py::tuple to_python(Factor factor);
py::tuple to_python(Solution solution);

// A tolerance is one number for all columns, or an array.
Vector as_tolerance(py::handle tolerance, Index design);

}  // namespace leapfit::bindings
