// One fit, and the passes over rows that follow from it.
#include "convert.hpp"
#include "gil.hpp"
#include "leapfit/influence.hpp"
#include "leapfit/predict.hpp"
#include "leapfit/sandwich.hpp"

namespace leapfit::bindings {
namespace {

// The factor and the solution have owners of their own, so that they do not keep the rows' arrays alive.
struct Fit {
  std::shared_ptr<RFactor> factor;
  std::shared_ptr<Solution> solution;
  Doubles fitted;
  Doubles residuals;
  Fingerprint fingerprint = 0;
};

Doubles empty_like(const py::array& y) { return Doubles(Indices(y.shape(), y.shape() + y.ndim())); }

Fit fit(py::handle x, const py::array& y, const Weights& weights, bool intercept, const Tolerance& tolerance,
        bool take_fingerprint, int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  Fit result{std::make_shared<RFactor>(), std::make_shared<Solution>(), empty_like(y), empty_like(y)};
  RFactor& source = *result.factor;
  Solution& solution = *result.solution;
  source.tolerance = as_tolerance(tolerance, problem.design());
  auto fitted = as_output(result.fitted);
  auto residuals = as_output(result.residuals);
  without_gil([&] {
    source.factor = factorize(problem, threads);
    solution = solve(source.factor, source.tolerance);
    fit_rows(problem, {solution.shift, solution.centred_coef}, fitted, residuals,
             take_fingerprint ? &result.fingerprint : nullptr, threads);
  });
  return result;
}

// The arrays are contiguous, and alike in shape, dtype and order.
void copy_array(const py::array& source, py::array& target, int threads) {
  void* const destination = target.mutable_data();
  const Index bytes = source.nbytes();
  without_gil([&] { copy_bytes(source.data(), destination, bytes, threads); });
}

Doubles predictions(py::handle x, bool intercept, const Predictor& predictor, int threads) {
  const Table design = design_table(x, intercept);
  Doubles fitted({design.rows, predictor.coef.cols()});
  auto out = as_output(fitted);
  without_gil([&] { predict(design, predictor, out, threads); });
  return fitted;
}

Doubles predict_solution(py::handle x, bool intercept, const Solution& solution, int threads) {
  return predictions(x, intercept, {solution.shift, solution.centred_coef}, threads);
}

// Each column of coefficients is a model of the factor's one response.
Doubles predict_models(py::handle x, const RFactor& source, const Doubles& centred_coef, int threads) {
  const Factor& factor = source.factor;
  const auto coef = as_matrix(centred_coef);
  Vector shift = Vector::Constant(factor.design() + coef.cols(), factor.shift[factor.design()]);
  shift.head(factor.design()) = factor.shift.head(factor.design());
  return predictions(x, factor.intercept, {shift, coef}, threads);
}

Fingerprint fingerprint(py::handle x, bool intercept, const Solution& solution, int threads) {
  const Table design = design_table(x, intercept);
  return without_gil([&] { return fingerprint_of(design, solution.shift, threads); });
}

LeaveOneOut without_each_row(py::handle x, const py::array& y, const Weights& weights, const RFactor& source,
                             const Solution& solution, const Doubles& residuals, int threads) {
  const Problem problem = as_problem(x, y, weights, source.factor.intercept);
  const Inverse inverse{solution.shift, solution.inverse, problem.intercept};
  return without_gil([&] {
    return leave_one_out(problem, inverse, solution.kept, source.tolerance, as_vector(residuals),
                         solution.residual_norm[0], threads);
  });
}

Doubles changes(py::handle x, bool intercept, const Solution& solution, const Doubles& row_scale,
                const Doubles& column_scale, int threads) {
  const Table design = design_table(x, intercept);
  const Inverse inverse{solution.shift, solution.inverse, intercept};
  Doubles result({design.rows, design.cols()});
  auto out = as_output(result);
  without_gil([&] {
    coefficient_changes(design, inverse, as_vector(row_scale), as_vector(column_scale), out, threads);
  });
  return result;
}

Doubles lengths(py::handle x, bool intercept, const Solution& solution, const Doubles& map, int threads) {
  const Table design = design_table(x, intercept);
  const Inverse inverse{solution.shift, as_matrix(map), intercept};
  return move_to_numpy(without_gil([&] { return unit_variances(design, inverse, threads); }));
}

Doubles root_by_row(py::handle x, bool intercept, const Solution& solution, const Doubles& row_scale,
                    int threads) {
  const Table design = design_table(x, intercept);
  const Inverse inverse{solution.shift, solution.inverse, intercept};
  return move_to_numpy(
      without_gil([&] { return row_score_root(design, inverse, as_vector(row_scale), threads); }));
}

Doubles root_by_cluster(py::handle x, bool intercept, const Solution& solution, const Doubles& row_scale,
                        const Positions& codes, Index count, int threads) {
  const Table design = design_table(x, intercept);
  const Inverse inverse{solution.shift, solution.inverse, intercept};
  const Clusters clusters{codes.data(), count};
  return move_to_numpy(without_gil(
      [&] { return cluster_score_root(design, inverse, as_vector(row_scale), clusters, threads); }));
}

// The series is the `rows` of x, and `row_scale` has an entry for each of them.
Doubles root_by_window(py::handle x, bool intercept, const Solution& solution, const Positions& rows,
                       const Doubles& row_scale, Index lags, int threads) {
  Table design = design_table(x, intercept);
  if (rows.size() < design.rows) design.order = rows.data();
  design.rows = rows.size();
  const Inverse inverse{solution.shift, solution.inverse, intercept};
  return move_to_numpy(
      without_gil([&] { return window_score_root(design, inverse, as_vector(row_scale), lags, threads); }));
}

Jackknife without_each_cluster(py::handle x, bool intercept, const Solution& solution, const Doubles& weights,
                               const Doubles& residuals, const Positions& codes, Index count, int threads) {
  const Table design = design_table(x, intercept);
  const Inverse inverse{solution.shift, solution.inverse, intercept};
  const Clusters clusters{codes.data(), count};
  return without_gil([&] {
    return leave_clusters_out(design, inverse, as_vector(weights), as_vector(residuals), clusters, threads);
  });
}

Doubles basis_of(const RFactor& source, const Positions& columns, const Solution& solution) {
  const Indices chosen = as_indices(columns);
  return move_to_numpy(without_gil([&] { return orthonormal_basis(source.factor, chosen, solution); }));
}

}  // namespace

void bind_fit(py::module_& module) {
  bind_class<Fit>(module, "Fit")
      .def_readonly("factor", &Fit::factor)
      .def_readonly("solution", &Fit::solution)
      .def_readonly("fitted", &Fit::fitted)
      .def_readonly("residuals", &Fit::residuals)
      .def_readonly("fingerprint", &Fit::fingerprint);
  bind_class<LeaveOneOut>(module, "LeaveOneOut")
      .def_property_readonly("hat", array_of(&LeaveOneOut::hat))
      .def_property_readonly("slack", array_of(&LeaveOneOut::slack))
      .def_property_readonly("residuals", array_of(&LeaveOneOut::residuals))
      .def_property_readonly("residual_norm", array_of(&LeaveOneOut::residual_norm))
      .def_property_readonly("refitted", array_of(&LeaveOneOut::refitted))
      .def_property_readonly("refitted_coef", array_of(&LeaveOneOut::refitted_coef));
  bind_class<Jackknife>(module, "Jackknife")
      .def_property_readonly("root", array_of(&Jackknife::root))
      .def_property_readonly("unknown", array_of(&Jackknife::unknown));
  module.def("fit", &fit, "x"_a, "y"_a, "weights"_a, "intercept"_a, "tolerance"_a, "take_fingerprint"_a,
             "threads"_a);
  module.def("copy", &copy_array, "source"_a, "target"_a, "threads"_a);
  module.def("predict", &predict_solution, "x"_a, "intercept"_a, "solution"_a, "threads"_a);
  module.def("predict_models", &predict_models, "x"_a, "factor"_a, "centred_coef"_a, "threads"_a);
  module.def("fingerprint", &fingerprint, "x"_a, "intercept"_a, "solution"_a, "threads"_a);
  module.def("squared_lengths", &lengths, "x"_a, "intercept"_a, "solution"_a, py::kw_only(), "map"_a,
             "threads"_a);
  module.def("leave_one_out", &without_each_row, "x"_a, "y"_a, "weights"_a, py::kw_only(), "factor"_a,
             "solution"_a, "residuals"_a, "threads"_a);
  module.def("coefficient_changes", &changes, "x"_a, "intercept"_a, "solution"_a, py::kw_only(),
             "row_scale"_a, "column_scale"_a, "threads"_a);
  module.def("row_score_root", &root_by_row, "x"_a, "intercept"_a, "solution"_a, py::kw_only(), "row_scale"_a,
             "threads"_a);
  module.def("cluster_score_root", &root_by_cluster, "x"_a, "intercept"_a, "solution"_a, py::kw_only(),
             "row_scale"_a, "codes"_a, "count"_a, "threads"_a);
  module.def("window_score_root", &root_by_window, "x"_a, "intercept"_a, "solution"_a, py::kw_only(),
             "rows"_a, "row_scale"_a, "lags"_a, "threads"_a);
  module.def("leave_clusters_out", &without_each_cluster, "x"_a, "intercept"_a, "solution"_a, py::kw_only(),
             "weights"_a, "residuals"_a, "codes"_a, "count"_a, "threads"_a);
  module.def("orthonormal_basis", &basis_of, "factor"_a, "columns"_a, "solution"_a);
}

}  // namespace leapfit::bindings
