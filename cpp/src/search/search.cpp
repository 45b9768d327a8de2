#include "leapfit/search.hpp"

#include <algorithm>

#include "search/local_search.hpp"
#include "search/proof.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

int affordable_threads(const SearchSpace& space) {
  const double bytes =
      tuning::kBytesPerMatrixEntry * std::pow(static_cast<double>(space.factor.response()), 2);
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

std::vector<Subset> report(const SearchSpace& space, Incumbents& incumbents,
                           const std::vector<double>& bounds) {
  const Ranking& ranking = space.ranking;
  // By a criterion, a model of any size may take a place.
  double best_unseen = kInfinity;
  for (int size = space.least_size; space.sized_by_rank() && size < length(bounds); ++size) {
    if (bounds[size] < kInfinity)
      best_unseen = std::min(best_unseen, space.best_score(size, bounds[size]).value);
  }

  std::vector<Subset> subsets;
  for (Model& model : incumbents.take_models()) {
    Subset& subset = model.subset;
    const double bound = bounds[model.size];
    const bool best_of_size = bound >= model.assured_norm - ranking.resolution(model.assured_norm) ||
                              model.assured_norm <= ranking.perfect_norm();
    subset.lower_bound = subset.residual_norm;
    if (!best_of_size) subset.lower_bound = std::min(bound * ranking.response_norm(), subset.residual_norm);
    subset.exact = best_of_size && best_unseen >= model.score.value - model.score.resolution;
    subsets.push_back(std::move(subset));
  }
  return subsets;
}

}  // namespace
}  // namespace leapfit::search

namespace leapfit {

SearchResult best_subsets(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options) {
  using namespace search;
  Deadline deadline(options);
  const SearchSpace space(factor, tolerance, options);
  deadline.sizes = std::max(space.most_size - space.least_size + 1, 0);
  Incumbents incumbents(space);
  if (options.starting_models) find_starting_models(space, incumbents, deadline);
  const std::vector<double> bounds = prove_reproducibly(space, incumbents, deadline);
  return {report(space, incumbents, bounds), deadline.nodes};
}

}  // namespace leapfit
