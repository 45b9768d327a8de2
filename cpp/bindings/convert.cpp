#include "convert.hpp"

namespace leapfit::bindings {
namespace {

Scalar scalar_of(const py::array& array) {
  const py::dtype type = array.dtype();
  if (type.kind() == 'b') return Scalar::boolean;
  if (type.kind() == 'f' && type.itemsize() == 2) return Scalar::f16;
  const int halvings = type.itemsize() == 8 ? 0 : type.itemsize() == 4 ? 1 : type.itemsize() == 2 ? 2 : 3;
  const Scalar widest = type.kind() == 'f' ? Scalar::f64 : type.kind() == 'i' ? Scalar::i64 : Scalar::u64;
  return static_cast<Scalar>(static_cast<int>(widest) + halvings);
}

void append_array(Table& table, const py::array& array) {
  const Scalar type = scalar_of(array);
  const bool matrix = array.ndim() > 1;
  table.rows = array.shape(0);
  for (Index j = 0; j < (matrix ? array.shape(1) : 1); ++j) {
    const char* start = static_cast<const char*>(array.data()) + (matrix ? j * array.strides(1) : 0);
    table.columns.push_back({start, array.strides(0), type});
  }
}

// The data of an array that the core will index directly, or null for None.
template <class T>
const T* contiguous_or_null(py::handle array) {
  if (array.is_none()) return nullptr;
  using Contiguous = py::array_t<T, py::array::c_style>;
  if (!py::isinstance<Contiguous>(array))
    throw py::type_error("expected a contiguous array of the core's type");
  return py::reinterpret_borrow<Contiguous>(array).data();
}

}  // namespace

Table design_table(py::handle x, bool intercept) {
  Table table;
  table.columns.reserve(16);
  if (intercept) table.columns.emplace_back();
  if (py::isinstance<py::array>(x)) {
    append_array(table, py::reinterpret_borrow<py::array>(x));
    return table;
  }
  for (const py::handle item : x.attr("columns")) {
    const auto fields = py::reinterpret_borrow<py::tuple>(item);
    if (fields[0].is_none()) {
      table.columns.emplace_back();
    } else {
      append_array(table, py::reinterpret_borrow<py::array>(fields[0]));
    }
    table.columns.back().codes = contiguous_or_null<std::int32_t>(fields[1]);
    table.columns.back().lookup = contiguous_or_null<double>(fields[2]);
  }
  table.rows = x.attr("n_rows").cast<Index>();
  return table;
}

Problem as_problem(py::handle x, const py::array& y, py::handle weights, bool intercept) {
  Problem problem{design_table(x, intercept), y.ndim() > 1 ? y.shape(1) : 1, intercept,
                  contiguous_or_null<double>(weights)};
  append_array(problem.table, y);
  return problem;
}

Factor as_factor(const py::tuple& fields) {
  return {as_matrix(fields[0].cast<Doubles>()),
          as_vector(fields[1].cast<Doubles>()),
          fields[2].cast<Index>(),
          fields[3].cast<bool>(),
          fields[4].cast<Index>(),
          fields[5].cast<double>()};
}

py::tuple to_python(Factor f) {
  return py::make_tuple(to_numpy(std::move(f.r)), to_numpy(std::move(f.shift)), f.responses, f.intercept,
                        f.nobs, f.log_weights);
}

py::tuple to_python(Solution s) {
  return py::make_tuple(to_numpy(std::move(s.kept)), to_numpy(std::move(s.shift)),
                        to_numpy(std::move(s.centred_coef)), to_numpy(std::move(s.coef)),
                        to_numpy(std::move(s.effects)), to_numpy(std::move(s.inverse)),
                        to_numpy(std::move(s.unit_std_err)), to_numpy(std::move(s.independence)),
                        to_numpy(std::move(s.residual_norm)), to_numpy(std::move(s.model_norm)));
}

Vector as_tolerance(py::handle tolerance, Index design) {
  if (py::isinstance<py::float_>(tolerance)) return Vector::Constant(design, tolerance.cast<double>());
  return as_vector(tolerance.cast<Doubles>());
}

}  // namespace leapfit::bindings
