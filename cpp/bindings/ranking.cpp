#include "leapfit/ranking.hpp"

#include <map>

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

template <class Value>
using ByTerm = std::map<Index, Value>;

// `of_column` has the term of each design column after the intercept. `codings` replace a term's own columns.
std::vector<Term> make_terms(Index count, const Positions& of_column, bool intercept,
                             const Indices& forced_in, const Indices& forced_out,
                             const ByTerm<Indices>& needs, const ByTerm<std::vector<Indices>>& codings,
                             const ByTerm<std::vector<Indices>>& switches) {
  std::vector<Term> terms(count, Term{std::vector<Indices>(1)});
  for (Index j = 0; j < of_column.size(); ++j) terms[of_column.data()[j]].codings[0].push_back(j + intercept);
  for (const Index term : forced_in) terms[term].role = Term::Role::forced_in;
  for (const Index term : forced_out) terms[term].role = Term::Role::forced_out;
  for (const auto& [term, own] : needs) terms[term].needs = own;
  for (const auto& [term, own] : codings) terms[term].codings = own;
  for (const auto& [term, own] : switches) terms[term].switches = own;
  return terms;
}

void bind_terms(py::module_& module) {
  bind_class<Term>(module, "Term");
  module.def("make_terms", &make_terms, py::kw_only(), "count"_a, "of_column"_a, "intercept"_a, "forced_in"_a,
             "forced_out"_a, "needs"_a, "codings"_a, "switches"_a);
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
