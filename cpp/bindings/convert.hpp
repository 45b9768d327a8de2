// Between NumPy arrays and the core's types. The Python layer has checked shapes and dtypes.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <variant>

#include "leapfit/solve.hpp"

namespace leapfit::bindings {

namespace py = pybind11;
using namespace py::literals;

// An array that was unpickled in place, as Dask does, may be unaligned. Then it is copied.
inline constexpr int kAligned = 0x0100;  // NPY_ARRAY_ALIGNED in NumPy's C API
inline constexpr int kConverted = py::array::forcecast | kAligned;
using Doubles = py::array_t<double, py::array::f_style | kConverted>;
using Positions = py::array_t<Index, py::array::c_style | kConverted>;
using Weights = std::optional<Doubles>;
using Tolerance = std::variant<double, Doubles>;  // one for all design columns, or one for each

// A factor with the tolerance of the rank rule for each of its design columns.
struct RFactor {
  Factor factor;
  Vector tolerance;
};

// Classes are local to the module, since the builds for several instruction sets may be loaded together.
template <class Type, class... Bases>
auto bind_class(py::module_& module, const char* name) {
  return py::class_<Type, std::shared_ptr<Type>, Bases...>(module, name, py::module_local());
}

void bind_factor(py::module_& module);
void bind_fit(py::module_& module);
void bind_batch(py::module_& module);
void bind_ranking(py::module_& module);
void bind_search(py::module_& module);
void bind_selective(py::module_& module);
void bind_listing(py::module_& module);
void bind_average(py::module_& module);

inline Eigen::Map<const Vector> as_vector(const Doubles& array) { return {array.data(), array.size()}; }

inline Eigen::Map<const Matrix> as_matrix(const Doubles& array) {
  return {array.data(), array.shape(0), array.ndim() > 1 ? array.shape(1) : 1};
}

inline Eigen::Map<Matrix> as_output(Doubles& array) {
  return {array.mutable_data(), array.shape(0), array.ndim() > 1 ? array.shape(1) : 1};
}

inline Indices as_indices(const Positions& array) { return {array.data(), array.data() + array.size()}; }

// Arrays on the memory of `owner`, which they keep alive. Without an owner they are copies.
inline Doubles to_numpy(const Vector& values, py::handle owner = {}) {
  return Doubles(values.size(), values.data(), owner);
}

inline Doubles to_numpy(const Matrix& values, py::handle owner = {}) {
  return Doubles({values.rows(), values.cols()}, values.data(), owner);
}

inline Positions to_numpy(const Indices& values, py::handle owner = {}) {
  return Positions(length(values), values.data(), owner);
}

// Hands a result over with its memory.
template <class Values>
auto move_to_numpy(Values values) {
  auto* const owned = new Values(std::move(values));
  return to_numpy(*owned, py::capsule(owned, [](void* p) { delete static_cast<Values*>(p); }));
}

// The getter of a property that shows a member as an array, without a copy.
template <class Owner, class Values>
auto array_of(Values Owner::* member) {
  return [member](py::handle self) { return to_numpy(self.cast<const Owner&>().*member, self); };
}

// The table of an intercept, if asked for, and X: an array, or a leapfit.arrays.columns.Columns.
Table design_table(py::handle x, bool intercept);

// It refers to the arrays, which must outlive it.
Problem as_problem(py::handle x, const py::array& y, const Weights& weights, bool intercept);

Vector as_tolerance(const Tolerance& tolerance, Index design);

}  // namespace leapfit::bindings
