#include "convert.hpp"

namespace leapfit::bindings {
namespace {

constexpr Index kUsualColumns = 16;  // a table up to this width allocates once

Scalar scalar_of(const py::array& array) {
  const py::dtype type = array.dtype();
  const auto bytes = type.itemsize();
  switch (type.kind()) {
    case 'f':
      return bytes == 8 ? Scalar::f64 : bytes == 4 ? Scalar::f32 : Scalar::f16;
    case 'i':
      return bytes == 8 ? Scalar::i64 : bytes == 4 ? Scalar::i32 : bytes == 2 ? Scalar::i16 : Scalar::i8;
    case 'u':
      return bytes == 8 ? Scalar::u64 : bytes == 4 ? Scalar::u32 : bytes == 2 ? Scalar::u16 : Scalar::u8;
    default:
      return Scalar::boolean;
  }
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
  table.columns.reserve(kUsualColumns);
  if (intercept) table.columns.emplace_back();
  if (py::isinstance<py::array>(x)) {
    append_array(table, py::reinterpret_borrow<py::array>(x));
    return table;
  }
  const py::str values_name("values");
  const py::str codes_name("codes");
  const py::str lookup_name("lookup");
  for (const py::handle column : x.attr("columns")) {
    const py::object values = column.attr(values_name);
    if (values.is_none()) {
      table.columns.emplace_back();
    } else {
      append_array(table, py::reinterpret_borrow<py::array>(values));
    }
    table.columns.back().codes = contiguous_or_null<std::int32_t>(column.attr(codes_name));
    table.columns.back().lookup = contiguous_or_null<double>(column.attr(lookup_name));
  }
  table.rows = x.attr("n_rows").cast<Index>();
  return table;
}

Problem as_problem(py::handle x, const py::array& y, const Weights& weights, bool intercept) {
  Problem problem{design_table(x, intercept), y.ndim() > 1 ? y.shape(1) : 1, intercept,
                  weights ? weights->data() : nullptr};
  append_array(problem.table, y);
  return problem;
}

Vector as_tolerance(const Tolerance& tolerance, Index design) {
  if (const double* common = std::get_if<double>(&tolerance)) return Vector::Constant(design, *common);
  const Doubles& each = std::get<Doubles>(tolerance);
  if (each.size() != design) throw py::value_error("expected a tolerance for each design column");
  return as_vector(each);
}

}  // namespace leapfit::bindings
