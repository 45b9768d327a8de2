#include "leapfit/ranking.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

void bind_terms(py::module_& module) {
  py::enum_<Term::Role>(module, "Role", py::module_local())
      .value("free", Term::Role::free)
      .value("forced_in", Term::Role::forced_in)
      .value("forced_out", Term::Role::forced_out);
  bind_class<Term>(module, "Term")
      .def(py::init<std::vector<Indices>, std::vector<Indices>, Indices, Term::Role>(), py::kw_only(),
           "codings"_a, "switches"_a, "needs"_a, "role"_a);
}

void bind_criterion(py::module_& module) {
  using Kind = Criterion::Kind;
  py::enum_<Kind>(module, "CriterionKind", py::module_local())
      .value("rss", Kind::rss)
      .value("penalty", Kind::penalty)
      .value("aic", Kind::aic)
      .value("bic", Kind::bic)
      .value("aicc", Kind::aicc)
      .value("ebic", Kind::ebic)
      .value("cp", Kind::cp)
      .value("l0", Kind::l0)
      .value("adj_r_squared", Kind::adj_r_squared);
  bind_class<Criterion>(module, "Criterion")
      .def(py::init<Kind, double, double>(), py::kw_only(), "kind"_a, "penalty"_a, "nobs"_a);
}

Ranking make_ranking(const RFactor& source, const Criterion& criterion, const std::vector<Term>& terms) {
  return {source.factor, source.tolerance, criterion, terms};
}

Positions ranked(const Ranking& ranking, const Doubles& residual_norms, const Doubles& errors,
                 const Positions& ranks, const Positions& sizes) {
  const Fits fits{as_vector(residual_norms), as_vector(errors), as_indices(ranks), as_indices(sizes)};
  return move_to_numpy(without_gil([&] { return rank_models(ranking, fits); }));
}

}  // namespace

void bind_ranking(py::module_& module) {
  bind_terms(module);
  bind_criterion(module);
  bind_class<Ranking>(module, "Ranking")
      .def(py::init(&make_ranking), py::kw_only(), "factor"_a, "criterion"_a, "terms"_a)
      .def_property_readonly("response_norm", &Ranking::response_norm)
      .def_property_readonly("perfect_norm", &Ranking::perfect_norm);
  module.def("rank_models", &ranked, "ranking"_a, py::kw_only(), "residual_norms"_a, "errors"_a, "ranks"_a,
             "sizes"_a);
}

}  // namespace leapfit::bindings
