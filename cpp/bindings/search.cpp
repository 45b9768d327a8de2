#include "leapfit/search.hpp"

#include "convert.hpp"
#include "gil.hpp"

namespace leapfit::bindings {
namespace {

// `term_of` gives each column of X its term, `roles` each term its role, and `needs` has a row per pair of a
// term and one that it needs.
std::vector<Term> as_terms(bool intercept, const Positions& term_of, const Positions& roles,
                           const Positions& needs) {
  std::vector<Term> terms(roles.size());
  for (Index t = 0; t < roles.size(); ++t) terms[t].role = static_cast<Term::Role>(roles.at(t));
  for (Index j = 0; j < term_of.size(); ++j) terms.at(term_of.at(j)).columns.push_back(j + intercept);
  for (Index k = 0; k < needs.size() / 2; ++k) terms.at(needs.at(k, 0)).needs.push_back(needs.at(k, 1));
  return terms;
}

py::tuple to_python(const SearchResult& result, const Factor& factor) {
  const Index count = length(result.subsets), design = factor.design();
  py::array_t<bool> which({count, design - factor.intercept}), exact(count);
  std::fill_n(which.mutable_data(), which.size(), false);
  Matrix coef = Matrix::Zero(design, count);
  Vector norms(count), lower_bounds(count);
  Indices sizes;
  for (Index i = 0; i < count; ++i) {
    const Subset& subset = result.subsets[i];
    coef.col(i)(subset.columns) = subset.centred_coef;
    for (const Index column : subset.columns) {
      if (column >= factor.intercept) which.mutable_at(i, column - factor.intercept) = true;
    }
    sizes.push_back(length(subset.terms));
    norms[i] = subset.residual_norm, lower_bounds[i] = subset.lower_bound, exact.mutable_at(i) = subset.exact;
  }
  return py::make_tuple(to_numpy(std::move(sizes)), which, to_numpy(std::move(coef)),
                        to_numpy(std::move(norms)), to_numpy(std::move(lower_bounds)), exact, result.nodes);
}

// Returns the models, the unusable terms, and the exception from Ctrl-C or from `progress` that stopped the
// search, or None.
py::tuple search(const py::tuple& fields, py::handle tolerance, const Positions& term_of,
                 const Positions& roles, const Positions& needs, Index max_size, Index nbest, int criterion,
                 double parameter, int method, double time_limit, double gap, int threads,
                 py::handle progress) {
  const Factor factor = as_factor(fields);
  const Vector tolerances = as_tolerance(tolerance, factor.design());
  py::object error = py::none();
  const auto report = [&](const Progress& now) {
    try {
      check_signals();
      call_back(progress, now.seconds, now.nodes, now.sizes_proved, now.sizes);
    } catch (const py::error_already_set& raised) {
      error = raised.value();
    }
    return error.is_none();
  };
  PyThreadState* const thread = PyThreadState_Get();
  const auto keep_going = [&](const Progress& now) { return with_gil(thread, [&] { return report(now); }); };
  const SearchOptions options{as_terms(factor.intercept, term_of, roles, needs),
                              max_size,
                              nbest,
                              static_cast<Criterion>(criterion),
                              parameter,
                              static_cast<Method>(method),
                              time_limit,
                              gap,
                              threads,
                              keep_going};
  const SearchResult result = without_gil([&] { return best_subsets(factor, tolerances, options); });
  return py::make_tuple(to_python(result, factor), to_numpy(result.unusable), error);
}

}  // namespace

void bind_search(py::module_& module) { module.def("search", &search); }

}  // namespace leapfit::bindings
