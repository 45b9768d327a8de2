#include "leapfit/search.hpp"

#include <algorithm>

#include "search/basis.hpp"
#include "search/local_search.hpp"
#include "search/proof.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

int affordable_threads(const SearchSpace& space) {
  const Index order = space.factor.design() > kMostGramColumns ? kMostInverseColumns : space.factor.design();
  const double bytes = tuning::kBytesPerMatrixEntry * std::pow(static_cast<double>(order), 2);
  const double most = space.options.threads;
  return static_cast<int>(std::clamp(tuning::kMostMatrixBytes / bytes, 1.0, most));
}

// Returns by size a floor on the norms of the subsets that are not ruled out.
std::vector<double> prove(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline, int threads) {
  Proof proof(space, incumbents, deadline, threads);
  proof.run();
  return proof.lower_bounds();
}

// The same, with the answer that one thread gives.
std::vector<double> prove_reproducibly(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline) {
  const int threads = incumbents.order_dependent() ? 1 : affordable_threads(space);
  if (threads == 1) return prove(space, incumbents, deadline, 1);

  Incumbents shared = incumbents;
  std::vector<double> bounds = prove(space, shared, deadline, threads);
  if (shared.order_dependent() && !deadline.passed()) {
    bounds = prove(space, incumbents, deadline, 1);
    if (deadline.passed()) incumbents.merge(shared);
  } else {
    incumbents.replace_with(std::move(shared));
  }
  return bounds;
}

// Until now, a subset's residual norm has held its ridge, and no norm has held its l0.
void separate_penalties(const SearchSpace& space, const std::vector<double>& bounds, Subset& subset) {
  if (space.factor.has_ridge()) {
    subset.residual_norm =
        safe_norm(residual_of(space.factor, subset)) / space.factor.scale[space.factor.response()];
  }
  if (space.options.criterion.kind != Criterion::Kind::l0) return;
  const auto with_l0 = [&](double norm, Index size) {
    return std::hypot(norm,
                      std::sqrt(space.options.criterion.penalty) * std::sqrt(static_cast<double>(size)));
  };
  subset.objective_norm = with_l0(subset.objective_norm, length(subset.terms));
  subset.lower_bound = subset.objective_norm;
  for (int size = space.least_size; size < length(bounds) && !subset.exact; ++size) {
    const double norm = std::max(bounds[size], 0.0) * space.ranking.response_norm();
    subset.lower_bound = std::min(subset.lower_bound, with_l0(norm, size));
  }
}

std::vector<Subset> report(const SearchSpace& space, Incumbents& incumbents,
                           const std::vector<double>& bounds) {
  const Ranking& ranking = space.ranking;
  // By a criterion, a model of any size may take a place.
  double best_unseen = kInfinity;
  for (int size = space.least_size; space.by_criterion() && size < length(bounds); ++size) {
    if (bounds[size] < kInfinity)
      best_unseen = std::min(best_unseen, space.best_score(size, bounds[size]).value);
  }

  std::vector<Model> models = incumbents.take_models();
  // The last of a list that may lack a model within the distance is not proved to be the last.
  const double within = space.options.within;
  const bool may_lack_a_model = within < kInfinity && !models.empty() &&
                                length(models) < space.options.nbest &&
                                best_unseen <= ranking.worse_by(models.front().score.value, within);

  std::vector<Subset> subsets;
  for (Model& model : models) {
    Subset& subset = model.subset;
    const double bound = bounds[model.size];
    const bool best_of_size = bound >= model.assured_norm - ranking.resolution(model.assured_norm) ||
                              model.assured_norm <= ranking.perfect_norm();
    subset.lower_bound = subset.residual_norm;
    if (!best_of_size) subset.lower_bound = std::min(bound * ranking.response_norm(), subset.residual_norm);
    subset.exact = best_of_size && best_unseen >= model.score.value - model.score.resolution;
    separate_penalties(space, bounds, subset);
    subsets.push_back(std::move(subset));
  }
  if (may_lack_a_model) subsets.back().exact = false;
  return subsets;
}

SearchResult run_search(SearchSpace& space, Deadline& deadline) {
  deadline.sizes = std::max(space.most_size - space.least_size + 1, 0);
  Incumbents incumbents(space);
  if (space.options.starting_models) find_starting_models(space, incumbents, deadline);
  space.find_least_eigenvalue(StopToken([&] { return deadline.passed(); }));
  const std::vector<double> bounds = prove_reproducibly(space, incumbents, deadline);
  return {report(space, incumbents, bounds), space.factor.shift, deadline.nodes};
}

// The problem without its predictors.
Problem response_of(const Problem& problem) {
  const Table& table = problem.table;
  Problem alone{{table.rows, {}, table.order, table.offset}, 1, problem.intercept, problem.weights};
  if (problem.intercept) alone.table.columns.push_back(table.columns.front());
  alone.table.columns.push_back(table.columns.back());
  return alone;
}

}  // namespace
}  // namespace leapfit::search

namespace leapfit {

SearchResult best_subsets(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options) {
  search::Deadline deadline(options);
  search::SearchSpace space(factor, tolerance, options);
  return search::run_search(space, deadline);
}

SearchResult best_subsets(const Problem& problem, const VectorIn& tolerance, const SearchOptions& options) {
  search::Deadline deadline(options);
  const Factor response = factorize(search::response_of(problem), options.threads);
  if (response.nobs == 0) throw std::invalid_argument("weights are all zero");
  search::SearchSpace space(problem, response, tolerance, options);
  return search::run_search(space, deadline);
}

}  // namespace leapfit
