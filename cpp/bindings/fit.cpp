#include "convert.hpp"
#include "gil.hpp"
#include "leapfit/estimable.hpp"
#include "leapfit/influence.hpp"
#include "leapfit/predict.hpp"

namespace leapfit::bindings {
namespace {

py::tuple fit(py::handle x, const py::array& y, py::handle weights, bool intercept, py::handle tolerance,
              bool take_fingerprint, int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  const Vector tolerances = as_tolerance(tolerance, problem.design());
  const int dimensions = static_cast<int>(y.ndim());
  auto fitted = empty_array<Doubles>(dimensions, y.shape());
  auto residuals = empty_array<Doubles>(dimensions, y.shape());
  auto fitted_out = as_output(fitted), residuals_out = as_output(residuals);
  Factor factor;
  Solution solution;
  Fingerprint fingerprint = 0;
  without_gil([&] {
    factor = factorize(problem, threads);
    solution = solve(factor, tolerances);
    fit_rows(problem, {solution.shift, solution.centred_coef}, fitted_out, residuals_out,
             take_fingerprint ? &fingerprint : nullptr, threads);
  });
  return py::make_tuple(to_python(std::move(factor)), to_python(std::move(solution)), fitted, residuals,
                        fingerprint);
}

// The design columns of some rows, with the inverse that a fit gave for them.
struct Leverage {
  Leverage(py::handle x, bool intercept, const Doubles& shift, const Doubles& matrix)
      : design(design_table(x, intercept)), inverse{as_vector(shift), as_matrix(matrix), intercept} {}
  Table design;
  Inverse inverse;
};

}  // namespace

void bind_fit(py::module_& module) {
  module.def("fit", &fit);

  // The arrays are contiguous, and alike in shape, dtype and order.
  module.def("copy", [](const py::array& from, py::array& to, int threads) {
    void* const target = to.mutable_data();
    without_gil([&, bytes = from.nbytes()] { copy_bytes(from.data(), target, bytes, threads); });
  });

  module.def("factorize",
             [](py::handle x, const py::array& y, py::handle weights, bool intercept, int threads) {
               const Problem problem = as_problem(x, y, weights, intercept);
               return to_python(without_gil([&] { return factorize(problem, threads); }));
             });

  module.def("merge", [](const py::tuple& first, const py::tuple& second) {
    const Factor a = as_factor(first), b = as_factor(second);
    return to_python(without_gil([&] { return merge(a, b); }));
  });

  module.def("solve", [](const py::tuple& fields, const Positions& columns, py::handle tolerance) {
    const Factor factor = as_factor(fields);
    const Indices chosen = as_indices(columns);
    const Vector tolerances = as_tolerance(tolerance, factor.design());
    return to_python(without_gil([&] { return solve(factor, chosen, tolerances); }));
  });

  module.def("predict",
             [](py::handle x, bool intercept, const Doubles& shift, const Doubles& coef, int threads) {
               const Table design = design_table(x, intercept);
               const Predictor predictor{as_vector(shift), as_matrix(coef)};
               Doubles fitted({design.rows, predictor.coef.cols()});
               auto out = as_output(fitted);
               without_gil([&] { predict(design, predictor, out, threads); });
               return fitted;
             });

  module.def("undetermined_rows", [](py::handle x, bool intercept, const py::tuple& fields,
                                     const Positions& columns, py::handle tolerance, int threads) {
    const Table rows = design_table(x, intercept);
    const Factor factor = as_factor(fields);
    const Indices chosen = as_indices(columns);
    const Vector tolerances = as_tolerance(tolerance, factor.design());
    return to_numpy(
        without_gil([&] { return undetermined_rows(rows, factor, chosen, tolerances, threads); }));
  });

  module.def("fingerprint", [](py::handle x, bool intercept, const Doubles& shift, int threads) {
    const Table design = design_table(x, intercept);
    return without_gil([&] { return fingerprint_of(design, as_vector(shift), threads); });
  });

  module.def("unit_variances", [](py::handle x, bool intercept, const Doubles& shift, const Doubles& inverse,
                                  int threads) {
    const Leverage rows(x, intercept, shift, inverse);
    return to_numpy(without_gil([&] { return unit_variances(rows.design, rows.inverse, threads); }));
  });

  module.def(
      "leave_one_out", [](py::handle x, bool intercept, const Doubles& shift, const Doubles& matrix,
                          const py::array& y, py::handle weights, const Positions& kept, py::handle tolerance,
                          const Doubles& residuals, double residual_norm, int threads) {
        const Problem problem = as_problem(x, y, weights, intercept);
        const Inverse inverse{as_vector(shift), as_matrix(matrix), intercept};
        const Vector tolerances = as_tolerance(tolerance, problem.design());
        LeaveOneOut out = without_gil([&] {
          return leave_one_out(problem, inverse, as_indices(kept), tolerances, as_vector(residuals),
                               residual_norm, threads);
        });
        return py::make_tuple(to_numpy(std::move(out.hat)), to_numpy(std::move(out.slack)),
                              to_numpy(std::move(out.residuals)), to_numpy(std::move(out.residual_norm)),
                              to_numpy(std::move(out.refitted)), to_numpy(std::move(out.refitted_coef)));
      });

  module.def("coefficient_changes",
             [](py::handle x, bool intercept, const Doubles& shift, const Doubles& inverse,
                const Doubles& row_scale, const Doubles& column_scale, int threads) {
               const Leverage rows(x, intercept, shift, inverse);
               Doubles changes({rows.design.rows, rows.design.cols()});
               auto out = as_output(changes);
               without_gil([&] {
                 coefficient_changes(rows.design, rows.inverse, as_vector(row_scale), as_vector(column_scale),
                                     out, threads);
               });
               return changes;
             });

  module.def("sandwich", [](py::handle x, bool intercept, const Doubles& shift, const Doubles& inverse,
                            const Doubles& row_scale, int threads) {
    const Leverage rows(x, intercept, shift, inverse);
    return to_numpy(
        without_gil([&] { return sandwich(rows.design, rows.inverse, as_vector(row_scale), threads); }));
  });
}

}  // namespace leapfit::bindings
