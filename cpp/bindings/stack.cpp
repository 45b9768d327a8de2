#include "leapfit/batch.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

py::tuple stack_to_python(Solutions s) {
  return py::make_tuple(to_numpy(std::move(s.coef)), to_numpy(std::move(s.unit_std_err)),
                        to_numpy(std::move(s.residual_norm)), to_numpy(std::move(s.model_norm)),
                        to_numpy(std::move(s.shift)), to_numpy(std::move(s.centred_coef)),
                        to_numpy(std::move(s.inverse)), to_numpy(std::move(s.log_weights)),
                        to_numpy(std::move(s.nobs)), to_numpy(std::move(s.rank)));
}

// Writes a row of coefficients for each response, with NaN where a column is aliased.
void write_coef(const double* coef, const double* unit_std_err, Index design, Index responses, double* out) {
  for (Index k = 0; k < responses; ++k) {
    for (Index j = 0; j < design; ++j)
      out[k * design + j] = unit_std_err[j] == 0 ? kNaN : coef[k * design + j];
  }
}

py::tuple lstsq(py::handle x, const py::array& y, py::handle tolerance, int threads) {
  const Problem problem = as_problem(x, y, py::none(), false);
  const Index p = problem.design(), m = problem.responses;
  const Vector tolerances = as_tolerance(tolerance, p);
  const Solution s = without_gil([&] { return solve(factorize(problem, threads), tolerances); });
  py::array_t<double> coef = y.ndim() == 1 ? py::array_t<double>(p) : py::array_t<double>({m, p});
  write_coef(s.coef.data(), s.unit_std_err.data(), p, m, coef.mutable_data());
  if (y.ndim() == 1) return py::make_tuple(coef, s.residual_norm[0] * s.residual_norm[0], s.rank());
  return py::make_tuple(coef, to_numpy(Vector(s.residual_norm.cwiseAbs2())), s.rank());
}

// x is (problems, rows, columns) and y is (problems, rows, responses).
py::tuple lstsq_stack(const py::array& x, const py::array& y, py::handle tolerance, int threads) {
  const py::array first_x = x[py::int_(0)], first_y = y[py::int_(0)];
  const Problem first = as_problem(first_x, first_y, py::none(), false);
  const Index count = x.shape(0), p = first.design(), m = first.responses;
  const Vector tolerances = as_tolerance(tolerance, p);
  const auto select = [&, x_step = x.strides(0), y_step = y.strides(0)](Index i, Problem& problem) {
    for (Index j = 0; j < p + m; ++j) {
      const auto* start = static_cast<const char*>(first.table.columns[j].values);
      problem.table.columns[j].values = start + i * (j < p ? x_step : y_step);
    }
  };
  py::array_t<double> coef({count, m, p}), rss({count, m});
  double *const coef_out = coef.mutable_data(), *const rss_out = rss.mutable_data();
  Indices rank = without_gil([&] {
    Solutions s = fit_batch(first, count, select, tolerances, threads);
    for (Index i = 0; i < count; ++i) {
      write_coef(s.coef.col(i).data(), s.unit_std_err.col(i).data(), p, m, coef_out + i * m * p);
    }
    Eigen::Map<Matrix>(rss_out, m, count) = s.residual_norm.cwiseAbs2();
    return std::move(s.rank);
  });
  return py::make_tuple(coef, rss, to_numpy(std::move(rank)));
}

// Matrices of `cols` columns, one under another, and the row at which each starts and the last ends.
py::tuple stacked_rows(const std::vector<Matrix>& parts, Index cols) {
  Indices starts{0};
  for (const Matrix& part : parts) starts.push_back(starts.back() + part.rows());
  Matrix all(starts.back(), cols);
  for (Index i = 0; i < length(parts); ++i) {
    if (parts[i].size() > 0) all.middleRows(starts[i], parts[i].rows()) = parts[i];
  }
  return py::make_tuple(to_numpy(std::move(all)), to_numpy(std::move(starts)));
}

// `r` and `starts` are the deficient groups' factors, from `stacked_rows`.
py::array undetermined(py::handle x, bool intercept, const Positions& group, const Doubles& r,
                       const Positions& starts, const Doubles& shift, const Positions& nobs,
                       py::handle tolerance) {
  const Table design = design_table(x, intercept);
  const Vector tolerances = as_tolerance(tolerance, design.cols());
  const auto all = as_matrix(r), shifts = as_matrix(shift);
  const auto factor_of = [&, start = starts.data(), counts = nobs.data()](Index g) -> std::optional<Factor> {
    const Index rows = start[g + 1] - start[g];
    if (rows == 0) return std::nullopt;
    return Factor{all.middleRows(start[g], rows), shifts.col(g), all.cols() - design.cols(), intercept,
                  counts[g]};
  };
  return to_numpy(
      without_gil([&] { return undetermined_in_groups(design, group.data(), factor_of, tolerances); }));
}

py::tuple groups(py::handle x, const py::array& y, py::handle weights, bool intercept, py::handle tolerance,
                 const Positions& group, Index count, bool keep_inverse, int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  const Vector tolerances = as_tolerance(tolerance, problem.design());
  const Index m = problem.responses;
  Doubles by_row({problem.table.rows, 2 * m});  // as one array they get huge pages sooner
  auto out = as_output(by_row);
  Solutions solutions = without_gil([&] {
    Solutions s = fit_groups(problem, group.data(), count, tolerances, {true, keep_inverse}, threads);
    predict_groups(problem.table, group.data(), s.shift, s.centred_coef, m, out.leftCols(m), out.rightCols(m),
                   threads);
    return s;
  });
  const py::tuple deficient = stacked_rows(solutions.deficient_r, problem.table.cols());
  return py::make_tuple(stack_to_python(std::move(solutions)), by_row, deficient);
}

// Copies rows and their weights into `buffer` from row `at` on. Returns whether all the values are so
// moderate that no number of such rows could make `factorize` or `merge` throw.
bool stage(py::handle x, const py::array& y, py::handle weights, Doubles buffer, Index at) {
  const Problem problem = as_problem(x, y, weights, false);
  const Index n = problem.table.rows, cols = problem.table.cols();
  auto rows = as_output(buffer).middleRows(at, n);
  const Vector no_shift = Vector::Zero(cols);
  problem.table.load(0, no_shift.data(), rows.leftCols(cols));
  for (Index i = 0; i < n; ++i) rows(i, cols) = problem.weight(i);
  return (rows.array().abs() < 1e150).all() && (rows.col(cols).array() >= 0).all();
}

}  // namespace

void bind_stack(py::module_& module) {
  module.def("lstsq", &lstsq);
  module.def("lstsq_stack", &lstsq_stack);
  module.def("fit_groups", &groups);
  module.def("undetermined_in_groups", &undetermined);
  module.def("stage", &stage);

  module.def("predict_groups", [](py::handle x, bool intercept, const Positions& group, const Doubles& shift,
                                  const Doubles& coef, int threads) {
    const Table design = design_table(x, intercept);
    const auto shifts = as_matrix(shift), coefs = as_matrix(coef);
    const Index responses = shifts.rows() - design.cols();
    Doubles fitted({design.rows, responses});
    auto out = as_output(fitted);
    Matrix none;
    without_gil([&] { predict_groups(design, group.data(), shifts, coefs, responses, out, none, threads); });
    return fitted;
  });

  module.def("fit_windows",
             [](py::handle x, const py::array& y, py::handle weights, bool intercept, py::handle tolerance,
                Index window, Index least_rows, bool keep_inverse, int threads) {
               const Problem problem = as_problem(x, y, weights, intercept);
               const Vector tolerances = as_tolerance(tolerance, problem.design());
               return stack_to_python(without_gil([&] {
                 return fit_windows(problem, window, least_rows, tolerances, {false, keep_inverse}, threads);
               }));
             });
}

}  // namespace leapfit::bindings
