// The factor, its solutions, and the algebra on both. The constructors and `r` are for pickles.
#include "convert.hpp"
#include "gil.hpp"
#include "leapfit/estimable.hpp"
#include "leapfit/factor_algebra.hpp"

namespace leapfit::bindings {
namespace {

using Groups = std::vector<Indices>;

Solution make_solution(const Positions& kept, const Doubles& shift, const Doubles& centred_coef,
                       const Doubles& coef, const Doubles& effects, const Doubles& inverse,
                       const Doubles& unit_std_err, const Doubles& independence, const Doubles& residual_norm,
                       const Doubles& model_norm) {
  return {as_indices(kept),         as_vector(shift),     as_matrix(centred_coef), as_matrix(coef),
          as_matrix(effects),       as_matrix(inverse),   as_vector(unit_std_err), as_vector(independence),
          as_vector(residual_norm), as_vector(model_norm)};
}

Doubles dropped(const Solution& solution, bool intercept, const Groups& groups) {
  return to_numpy(without_gil([&] { return drop_each(solution, intercept, groups); }));
}

void bind_solution(py::module_& module) {
  bind_class<Solution>(module, "Solution")
      .def(py::init(&make_solution), py::kw_only(), "kept"_a, "shift"_a, "centred_coef"_a, "coef"_a,
           "effects"_a, "inverse"_a, "unit_std_err"_a, "independence"_a, "residual_norm"_a, "model_norm"_a)
      .def_property_readonly("rank", &Solution::rank)
      .def_property_readonly("kept", array_of(&Solution::kept))
      .def_property_readonly("shift", array_of(&Solution::shift))
      .def_property_readonly("centred_coef", array_of(&Solution::centred_coef))
      .def_property_readonly("coef", array_of(&Solution::coef))
      .def_property_readonly("effects", array_of(&Solution::effects))
      .def_property_readonly("inverse", array_of(&Solution::inverse))
      .def_property_readonly("unit_std_err", array_of(&Solution::unit_std_err))
      .def_property_readonly("independence", array_of(&Solution::independence))
      .def_property_readonly("residual_norm", array_of(&Solution::residual_norm))
      .def_property_readonly("model_norm", array_of(&Solution::model_norm))
      .def("drop_each", &dropped, py::kw_only(), "intercept"_a, "groups"_a);
  bind_class<Additions>(module, "Additions")
      .def_property_readonly("gains", array_of(&Additions::gains))
      .def_property_readonly("residual_norms", array_of(&Additions::residual_norms));
}

RFactor make_factor(const Doubles& r, const Doubles& shift, Index responses, bool intercept, Index nobs,
                    double log_weights, const Tolerance& tolerance) {
  Factor factor{as_matrix(r), as_vector(shift), responses, intercept, nobs, log_weights};
  Vector tolerances = as_tolerance(tolerance, factor.design());
  return {std::move(factor), std::move(tolerances)};
}

RFactor factor_of_rows(py::handle x, const py::array& y, const Weights& weights, bool intercept,
                       const Tolerance& tolerance, int threads) {
  const Problem problem = as_problem(x, y, weights, intercept);
  Vector tolerances = as_tolerance(tolerance, problem.design());
  return {without_gil([&] { return factorize(problem, threads); }), std::move(tolerances)};
}

RFactor merged(const RFactor& self, const RFactor& other) {
  return {without_gil([&] { return merge(self.factor, other.factor); }),
          self.tolerance.cwiseMax(other.tolerance)};
}

Solution solved(const RFactor& self, const Positions& columns) {
  const Indices chosen = as_indices(columns);
  return without_gil([&] { return solve(self.factor, chosen, self.tolerance); });
}

Positions undetermined_among(const RFactor& self, py::handle x, bool intercept, const Positions& columns,
                             int threads) {
  const Table rows = design_table(x, intercept);
  const Indices chosen = as_indices(columns);
  return to_numpy(
      without_gil([&] { return undetermined_rows(rows, self.factor, chosen, self.tolerance, threads); }));
}

Additions added(const RFactor& self, const Positions& model, const Groups& groups) {
  const Indices columns = as_indices(model);
  return without_gil([&] { return add_each(self.factor, self.tolerance, columns, groups); });
}

Doubles inflation(const RFactor& self, const Solution& solution, const Groups& groups) {
  return to_numpy(without_gil([&] { return variance_inflation(self.factor, solution, groups); }));
}

Doubles norms_on_rows(const RFactor& self, const RFactor& train, const Doubles& centred_coef) {
  const auto coef = as_matrix(centred_coef);
  return to_numpy(without_gil([&] { return residual_norms(self.factor, train.factor, coef); }));
}

Doubles unshifted(const RFactor& self, const Doubles& centred_coef) {
  return move_to_numpy(unshifted_coef(self.factor, as_matrix(centred_coef)));
}

double noise_of_residuals(const RFactor& self, const Doubles& coef) {
  return residual_noise(self.factor, self.tolerance, as_vector(coef));
}

// A measure of each column of X, and then of each response.
template <double (*measure)(const Factor&, Index)>
Doubles by_column(const RFactor& self) {
  const Index first = self.factor.intercept;
  Vector values(self.factor.r.cols() - first);
  for (Index j = 0; j < values.size(); ++j) values[j] = measure(self.factor, first + j);
  return to_numpy(values);
}

template <class Value>
auto number_of(Value Factor::* member) {
  return [member](const RFactor& self) { return self.factor.*member; };
}

template <class Values>
auto factor_array(Values Factor::* member) {
  return [member](py::handle self) { return to_numpy(self.cast<const RFactor&>().factor.*member, self); };
}

}  // namespace

void bind_factor(py::module_& module) {
  bind_solution(module);
  bind_class<RFactor>(module, "RFactor")
      .def(py::init(&make_factor), py::kw_only(), "r"_a, "shift"_a, "responses"_a, "intercept"_a, "nobs"_a,
           "log_weights"_a, "tolerance"_a)
      .def_property_readonly("r", factor_array(&Factor::r))
      .def_property_readonly("shift", factor_array(&Factor::shift))
      .def_property_readonly("responses", number_of(&Factor::responses))
      .def_property_readonly("intercept", number_of(&Factor::intercept))
      .def_property_readonly("nobs", number_of(&Factor::nobs))
      .def_property_readonly("log_weights", number_of(&Factor::log_weights))
      .def_property_readonly("tolerance", array_of(&RFactor::tolerance))
      .def_property_readonly("design", [](const RFactor& self) { return self.factor.design(); })
      .def("holds_raw_rows", [](const RFactor& self) { return holds_raw_rows(self.factor); })
      .def("typical_weight", [](const RFactor& self) { return typical_weight(self.factor); })
      .def("typical_values", &by_column<typical_value>)
      .def("centred_norms", &by_column<centred_norm>)
      .def("merge", &merged, "other"_a)
      .def("solve", &solved, "columns"_a)
      .def("undetermined_rows", &undetermined_among, "x"_a, py::kw_only(), "intercept"_a, "columns"_a,
           "threads"_a)
      .def("add_each", &added, py::kw_only(), "model"_a, "groups"_a)
      .def("variance_inflation", &inflation, "solution"_a, "groups"_a)
      .def("residual_norms", &norms_on_rows, py::kw_only(), "train"_a, "centred_coef"_a)
      .def("unshifted_coef", &unshifted, "centred_coef"_a)
      .def("residual_noise", &noise_of_residuals, "coef"_a);
  module.def("factorize", &factor_of_rows, "x"_a, "y"_a, "weights"_a, "intercept"_a, "tolerance"_a,
             "threads"_a);
}

}  // namespace leapfit::bindings
