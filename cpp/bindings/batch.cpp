#include "leapfit/batch.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

// A sum of the squares of any number of values below this is in range.
constexpr double kLargestStaged = 1e150;

// The leading axes are the problem and then the response, where there are several.
struct LeastSquares {
  py::array_t<double> coef;
  py::object rss;
  py::object rank;
};

struct GroupFits {
  std::shared_ptr<Solutions> solutions;
  Doubles by_row;       // the fitted values and then the residuals: as one array they get huge pages sooner
  Doubles deficient_r;  // the factors of the groups that have an aliased column, one under another
  Positions deficient_starts;  // the first row of each group's, and then the end
};

// Writes a row of coefficients for each response, with NaN where a column is aliased.
void write_coef(const double* coef, const double* unit_std_err, Index design, Index responses, double* out) {
  for (Index k = 0; k < responses; ++k) {
    for (Index j = 0; j < design; ++j)
      out[k * design + j] = unit_std_err[j] == 0 ? kNaN : coef[k * design + j];
  }
}

LeastSquares lstsq(py::handle x, const py::array& y, const Tolerance& tolerance, int threads) {
  const Problem problem = as_problem(x, y, std::nullopt, false);
  const Index p = problem.design();
  const Index m = problem.responses;
  const Vector tolerances = as_tolerance(tolerance, p);
  const Solution s = without_gil([&] { return solve(factorize(problem, threads), tolerances); });
  py::array_t<double> coef = y.ndim() == 1 ? py::array_t<double>(p) : py::array_t<double>({m, p});
  write_coef(s.coef.data(), s.unit_std_err.data(), p, m, coef.mutable_data());
  const py::int_ rank(s.rank());
  if (y.ndim() == 1) return {coef, py::float_(s.residual_norm[0] * s.residual_norm[0]), rank};
  return {coef, to_numpy(Vector(s.residual_norm.cwiseAbs2())), rank};
}

// x is (problems, rows, columns) and y is (problems, rows, responses).
LeastSquares lstsq_batch(const py::array& x, const py::array& y, const Tolerance& tolerance, int threads) {
  const py::array first_x = x[py::int_(0)];
  const py::array first_y = y[py::int_(0)];
  const Problem first = as_problem(first_x, first_y, std::nullopt, false);
  const Index count = x.shape(0);
  const Index p = first.design();
  const Index m = first.responses;
  const Vector tolerances = as_tolerance(tolerance, p);
  const auto select = [&, x_step = x.strides(0), y_step = y.strides(0)](Index i, Problem& problem) {
    for (Index j = 0; j < p + m; ++j) {
      const auto* start = static_cast<const char*>(first.table.columns[j].values);
      problem.table.columns[j].values = start + i * (j < p ? x_step : y_step);
    }
  };
  py::array_t<double> coef({count, m, p});
  py::array_t<double> rss({count, m});
  double* const coef_out = coef.mutable_data();
  double* const rss_out = rss.mutable_data();
  Indices rank = without_gil([&] {
    Solutions s = fit_batch(first, count, select, tolerances, threads);
    for (Index i = 0; i < count; ++i) {
      write_coef(s.coef.col(i).data(), s.unit_std_err.col(i).data(), p, m, coef_out + i * m * p);
    }
    Eigen::Map<Matrix>(rss_out, m, count) = s.residual_norm.cwiseAbs2();
    return std::move(s.rank);
  });
  return {coef, rss, move_to_numpy(std::move(rank))};
}

// Moves the factors of the deficient groups into two arrays, which a pickle can hold.
void stack_deficient(GroupFits& fits, Index cols) {
  const std::vector<Matrix> parts = std::move(fits.solutions->deficient_r);
  Indices starts{0};
  for (const Matrix& part : parts) starts.push_back(starts.back() + part.rows());
  Matrix all(starts.back(), cols);
  for (Index i = 0; i < length(parts); ++i) {
    if (parts[i].size() > 0) all.middleRows(starts[i], parts[i].rows()) = parts[i];
  }
  fits.deficient_r = move_to_numpy(std::move(all));
  fits.deficient_starts = move_to_numpy(std::move(starts));
}

// `r` and `starts` are from `stack_deficient`.
Positions undetermined(py::handle x, bool intercept, const Positions& group, const Doubles& r,
                       const Positions& starts, const Doubles& shift, const Positions& nobs,
                       const Tolerance& tolerance) {
  const Table design = design_table(x, intercept);
  const Vector tolerances = as_tolerance(tolerance, design.cols());
  const auto all = as_matrix(r);
  const auto shifts = as_matrix(shift);
  const auto factor_of = [&, start = starts.data(), counts = nobs.data()](Index g) -> std::optional<Factor> {
    const Index rows = start[g + 1] - start[g];
    if (rows == 0) return std::nullopt;
    return Factor{all.middleRows(start[g], rows), shifts.col(g), all.cols() - design.cols(), intercept,
                  counts[g]};
  };
  return to_numpy(
      without_gil([&] { return undetermined_in_groups(design, group.data(), factor_of, tolerances); }));
}

GroupFits groups(py::handle x, const py::array& y, const Weights& weights, bool intercept,
                 const Tolerance& tolerance, const Positions& group, Index count, bool keep_inverse,
                 int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  const Vector tolerances = as_tolerance(tolerance, problem.design());
  const Index m = problem.responses;
  Doubles by_row({problem.table.rows, 2 * m});
  auto out = as_output(by_row);
  Solutions solutions = without_gil([&] {
    Solutions s = fit_groups(problem, group.data(), count, tolerances, {true, keep_inverse}, threads);
    predict_groups(problem.table, group.data(), s.shift, s.centred_coef, m, out.leftCols(m), out.rightCols(m),
                   threads);
    return s;
  });
  GroupFits fits{std::make_shared<Solutions>(std::move(solutions)), by_row, {}, {}};
  stack_deficient(fits, problem.table.cols());
  return fits;
}

// Copies rows and their weights into `buffer` from row `at` on. Returns whether all the values are so
// moderate that no number of such rows could make `factorize` or `merge` throw.
bool stage(py::handle x, const py::array& y, const Weights& weights, Doubles buffer, Index at) {
  const Problem problem = as_problem(x, y, weights, false);
  const Index n = problem.table.rows;
  const Index cols = problem.table.cols();
  auto rows = as_output(buffer).middleRows(at, n);
  const Vector no_shift = Vector::Zero(cols);
  problem.table.load(0, no_shift.data(), rows.leftCols(cols));
  for (Index i = 0; i < n; ++i) rows(i, cols) = problem.weight(i);
  return (rows.array().abs() < kLargestStaged).all() && (rows.col(cols).array() >= 0).all();
}

Doubles group_predictions(py::handle x, bool intercept, const Positions& group, const Doubles& shift,
                          const Doubles& centred_coef, int threads) {
  const Table design = design_table(x, intercept);
  const auto shifts = as_matrix(shift);
  const auto coef = as_matrix(centred_coef);
  const Index responses = shifts.rows() - design.cols();
  Doubles fitted({design.rows, responses});
  auto out = as_output(fitted);
  Matrix no_residuals;
  without_gil(
      [&] { predict_groups(design, group.data(), shifts, coef, responses, out, no_residuals, threads); });
  return fitted;
}

Solutions windows(py::handle x, const py::array& y, const Weights& weights, bool intercept,
                  const Tolerance& tolerance, Index window, Index least_rows, bool keep_inverse,
                  int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  const Vector tolerances = as_tolerance(tolerance, problem.design());
  return without_gil(
      [&] { return fit_windows(problem, window, least_rows, tolerances, {false, keep_inverse}, threads); });
}

void bind_results(py::module_& module) {
  bind_class<LeastSquares>(module, "LeastSquares")
      .def_readonly("coef", &LeastSquares::coef)
      .def_readonly("rss", &LeastSquares::rss)
      .def_readonly("rank", &LeastSquares::rank);
  bind_class<Solutions>(module, "Solutions")
      .def_property_readonly("coef", array_of(&Solutions::coef))
      .def_property_readonly("unit_std_err", array_of(&Solutions::unit_std_err))
      .def_property_readonly("residual_norm", array_of(&Solutions::residual_norm))
      .def_property_readonly("model_norm", array_of(&Solutions::model_norm))
      .def_property_readonly("shift", array_of(&Solutions::shift))
      .def_property_readonly("centred_coef", array_of(&Solutions::centred_coef))
      .def_property_readonly("inverse", array_of(&Solutions::inverse))
      .def_property_readonly("log_weights", array_of(&Solutions::log_weights))
      .def_property_readonly("nobs", array_of(&Solutions::nobs))
      .def_property_readonly("rank", array_of(&Solutions::rank));
  bind_class<GroupFits>(module, "GroupFits")
      .def_readonly("solutions", &GroupFits::solutions)
      .def_readonly("by_row", &GroupFits::by_row)
      .def_readonly("deficient_r", &GroupFits::deficient_r)
      .def_readonly("deficient_starts", &GroupFits::deficient_starts);
}

}  // namespace

void bind_batch(py::module_& module) {
  bind_results(module);
  module.def("lstsq", &lstsq, "x"_a, "y"_a, "tolerance"_a, "threads"_a);
  module.def("lstsq_batch", &lstsq_batch, "x"_a, "y"_a, "tolerance"_a, "threads"_a);
  module.def("fit_groups", &groups, "x"_a, "y"_a, "weights"_a, py::kw_only(), "intercept"_a, "tolerance"_a,
             "group"_a, "count"_a, "keep_inverse"_a, "threads"_a);
  module.def("undetermined_in_groups", &undetermined, "x"_a, py::kw_only(), "intercept"_a, "group"_a, "r"_a,
             "starts"_a, "shift"_a, "nobs"_a, "tolerance"_a);
  module.def("predict_groups", &group_predictions, "x"_a, "intercept"_a, "group"_a, "shift"_a,
             "centred_coef"_a, "threads"_a);
  module.def("fit_windows", &windows, "x"_a, "y"_a, "weights"_a, py::kw_only(), "intercept"_a, "tolerance"_a,
             "window"_a, "least_rows"_a, "keep_inverse"_a, "threads"_a);
  module.def("stage", &stage, "x"_a, "y"_a, "weights"_a, "buffer"_a, "at"_a);
}

}  // namespace leapfit::bindings
