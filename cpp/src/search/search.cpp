#include "leapfit/search.hpp"

#include <algorithm>

#include "search/greedy.hpp"
#include "search/worker.hpp"

namespace leapfit {
namespace {

using namespace search;

void seed(const Candidates& candidates, Podium& podium, Watch& watch) {
  const Method method = candidates.options.method;
  const bool structured = candidates.grouped || candidates.hierarchical;
  // To fit a long path takes about as long as to find it.
  const double deadline = candidates.options.time_limit * (candidates.most_size > 600 ? 0.3 : 1);
  const auto hurry = [&] { return watch.expired() || watch.seconds() > deadline; };
  const auto cut = [&](Terms order) {
    for (int size = candidates.size_of(order); size > candidates.most_size; order.pop_back())
      size -= candidates.size_of(order.back());
    return order;
  };
  const auto seed_path = [&](const Terms& whole) {
    Terms order = cut(whole);
    if (seed_prefixes(candidates, order, length(candidates.forced), podium)) return order;
    order = cut(candidates.without_aliased(whole));
    seed_prefixes(candidates, order, length(candidates.forced), podium);
    return order;
  };
  if (method == Method::forward) return seed_path(forward_order(candidates, hurry)), void();
  if (method == Method::backward) return seed_path(backward_order(candidates, hurry)), void();

  // A search that may be stopped needs a model of every size at once, and then the best that swaps can give.
  const bool may_stop = method == Method::swap || candidates.options.time_limit < kInfinity;
  const Terms order = structured || may_stop ? seed_path(forward_order(candidates, hurry)) : Terms{};
  if (!structured) return swap_columns(candidates, order, podium, watch);
  if (may_stop) swap_terms(candidates, order, podium, watch);
  if (length(candidates.free) > 4 * candidates.most_size || watch.seeding_expired()) return;
  const Terms from_above = seed_path(backward_order(candidates, hurry));
  if (may_stop) swap_terms(candidates, from_above, podium, watch);
}

// Runs the tree. Returns by size a floor on the residuals of the subsets that it did not get to.
std::vector<double> prove(const Candidates& candidates, Podium& podium, Watch& watch, int threads) {
  Pool pool(watch, threads, [&] { return threads > 1 && podium.contested(); });
  pool.push({candidates.forced, candidates.free, candidates.least_size(), candidates.most_size,
             candidates.least_norm});
  std::vector<double> root_floors(candidates.most_size + 1, 0), floors(root_floors.size(), kInfinity);
  pool.run(
      [&](int index) { std::make_unique<Worker>(candidates, podium, pool, watch, index)->run(root_floors); });
  for (const Task& task : pool.remaining()) {
    for (int k = task.lo; k <= task.hi; ++k)
      floors[k] = std::min(floors[k], std::max(task.floor, root_floors[k]));
  }
  for (int k = 0; candidates.options.gap > 0 && k < length(floors); ++k) {
    floors[k] = std::min(floors[k], std::max(podium.cutoff(k), root_floors[k]));
  }
  return floors;
}

// Each thread holds a few Gram matrices.
int affordable_threads(const Candidates& candidates) {
  const double bytes = 32 * std::pow(static_cast<double>(candidates.noise.size()), 2);
  return static_cast<int>(std::clamp(4e9 / bytes, 1.0, static_cast<double>(candidates.options.threads)));
}

std::vector<Subset> report(const Candidates& candidates, Podium& podium, const std::vector<double>& floors) {
  double best_unseen = kInfinity;  // by a criterion, a model of any size may take a place
  for (int k = candidates.least_size(); k < length(floors); ++k)
    best_unseen = std::min(best_unseen, podium.value(k, floors[k]));
  std::vector<Subset> subsets;
  for (Model& model : podium.take_models()) {
    const bool best_of_size =
        floors[model.size] >= model.norm - model.error || model.norm <= candidates.perfect_norm;
    model.subset.lower_bound =
        best_of_size ? model.subset.residual_norm : floors[model.size] * candidates.response_norm;
    model.subset.exact = best_of_size && (!candidates.sized_by_columns() ||
                                          best_unseen >= podium.value(model.size, model.norm - model.error));
    subsets.push_back(std::move(model.subset));
  }
  return subsets;
}

}  // namespace

SearchResult best_subsets(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options) {
  Watch watch(options);
  const Candidates candidates(factor, tolerance, options);
  watch.sizes = std::max(candidates.most_size - candidates.least_size() + 1, 0);
  Podium seeded(candidates);
  seed(candidates, seeded, watch);

  const int threads = seeded.contested() ? 1 : affordable_threads(candidates);
  Podium podium = seeded;
  std::vector<double> floors = prove(candidates, podium, watch, threads);
  const bool again = threads > 1 && podium.contested() && !watch.expired();
  if (again) floors = prove(candidates, seeded, watch, 1);
  return {report(candidates, again ? seeded : podium, floors),
          {candidates.unusable.begin(), candidates.unusable.end()},
          watch.nodes};
}

}  // namespace leapfit
