#include "search/local_search.hpp"

#include <algorithm>

#include "search/greedy.hpp"
#include "search/screening.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {

LocalSearch::LocalSearch(const SearchSpace& space, const ProjectedProblem& root, Incumbents& incumbents,
                         Deadline& deadline, const StopToken& hurry)
    : space_(space),
      incumbents_(incumbents),
      deadline_(deadline),
      hurry_(hurry),
      root_(root),
      gram_(root_),
      fitter_(space.factor, space.rules) {}

Terms LocalSearch::seed_prefixes(const Terms& order) {
  const TermRules& rules = space_.rules;
  const Index most_terms = space_.sized_by_rank() ? space_.options.max_size : space_.most_size;
  Terms model = rules.forced();
  fitter_.fit(model);
  incumbents_.seed(model, fitter_);
  for (auto next = order.begin(); next != order.end() && length(model) < most_terms; ++next) {
    if (is_saturated() || (fitter_.has_aliased() && deadline_.overdue() && length(model) > kAlwaysSeededSize))
      break;
    model.push_back(*next);
    fitter_.fit(model);
    while (fitter_.has_aliased()) {
      const std::optional<int> redundant = fitter_.redundant_term({next + 1, order.end()});
      if (!redundant) break;
      model = without(std::move(model), *redundant);
      fitter_.fit(model);
    }
    if (contains(model, *next)) incumbents_.seed(model, fitter_);
  }
  return {model.begin() + length(rules.forced()), model.end()};
}

void LocalSearch::fill_missing_sizes() {
  if (space_.by_criterion() || space_.least_size > space_.most_size) return;
  bool any_missing = false;
  for (int size = space_.least_size; size <= space_.most_size; ++size)
    any_missing |= !incumbents_.best_terms(size);
  if (!any_missing) return;

  // Narrow terms are the least likely to use up the rows or to make another redundant. And in their own
  // order, the columns are triangular already, and so are quick to fit.
  const TermRules& rules = space_.rules;
  Terms narrowest_first = root_.terms;
  std::stable_sort(narrowest_first.begin(), narrowest_first.end(),
                   [&](int a, int b) { return rules.width(a) < rules.width(b); });
  std::vector<bool> is_in = rules.flags_of(rules.forced());
  Terms model = rules.forced();
  for (Index tried = -1; tried < length(model);) {  // a term may have to wait for those that it needs
    tried = length(model);
    for (const int term : narrowest_first) {
      const Indices& needs = rules[term].needs;
      if (length(model) == space_.most_size) return;
      if (is_in[term] || !std::all_of(needs.begin(), needs.end(), [&](Index other) { return is_in[other]; }))
        continue;
      fitter_.fit(joined(model, {term}));
      if (fitter_.redundant_term(root_.terms)) continue;
      model.push_back(term);
      is_in[term] = true;
      const int size = static_cast<int>(model.size());
      if (!incumbents_.best_terms(size)) incumbents_.seed(model, fitter_);
      if (is_saturated()) return;
    }
  }
}

namespace {

void search_among(const SearchSpace& space, const ProjectedProblem& root, Incumbents& incumbents,
                  Deadline& deadline) {
  const StopToken hurry([&] { return deadline.passed(deadline.share(tuning::kStartingModelsShare)); });
  const double path_share = space.most_size > tuning::kLongPath ? tuning::kLongPathShare : 1;
  const StopToken hurry_path([&] { return deadline.passed(deadline.share(path_share)); });
  LocalSearch search(space, root, incumbents, deadline, hurry);
  const auto go_forward = [&] { return search.seed_prefixes(forward_order(space, root, hurry_path)); };
  const auto go_backward = [&] {
    const std::optional<Terms> order = backward_order(space, root, hurry_path);
    return search.seed_prefixes(order ? *order : search.backward_order_with_aliasing());
  };

  const Method method = space.options.method;
  // A search that may be stopped needs a model of every size at once, and then the best that swaps can give.
  const bool may_stop = method == Method::swap || space.options.time_limit < kInfinity;
  if (method == Method::forward) {
    go_forward();
  } else if (method == Method::backward) {
    go_backward();
  } else if (!space.structured()) {
    search.swap_columns(may_stop ? go_forward() : Terms{});
    if (may_stop && space.by_criterion()) search.step_by_criterion(true);
  } else if (space.by_criterion()) {
    if (may_stop || space.options.nbest > 1) go_forward();
    search.step_by_criterion(may_stop);
  } else {
    const Terms forward = go_forward();
    if (may_stop) search.swap_terms(forward);
    if (length(root.terms) <= tuning::kBackwardTermsPerSize * space.most_size && !hurry.requested()) {
      const Terms backward = go_backward();
      if (may_stop) search.swap_terms(backward);
    }
  }
  search.fill_missing_sizes();
}

}  // namespace

void find_starting_models(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline) {
  SubsetFitter fitter(space.factor, space.rules);
  for (const Indices& model : space.options.first_models) {
    Terms terms = space.rules.forced();
    for (const Index term : model) {
      if (std::binary_search(space.free.begin(), space.free.end(), term) && !contains(terms, term)) {
        terms.push_back(static_cast<int>(term));
      }
    }
    if (space.rules.has_needs(terms)) incumbents.seed(terms, fitter);
  }
  if (space.has_root()) return search_among(space, space.root(), incumbents, deadline);

  Terms pool;
  for (int round = 0; round < tuning::kMostPoolRounds; ++round) {
    const int version = incumbents.version();
    Terms renewed = promising_terms(space, incumbents);
    if (round > 0 && std::includes(pool.begin(), pool.end(), renewed.begin(), renewed.end())) return;
    pool = std::move(renewed);
    search_among(space, ProjectedProblem(space, space.rules.forced(), pool), incumbents, deadline);
    if (incumbents.version() == version || deadline.passed(deadline.share(tuning::kStartingModelsShare)))
      return;
  }
}

void restart_at_random(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline,
                       const std::vector<bool>& open_sizes) {
  const double start = deadline.seconds();
  double last_gain = start;
  const StopToken hurry([&] {
    // The longer it has taken to find better models, the longer it goes on without one.
    const double patience = deadline.share(tuning::kRestartsPatience) + (last_gain - start);
    return deadline.passed(std::min(start + deadline.share(tuning::kRestartsShare), last_gain + patience));
  });
  if (hurry.requested()) return;
  std::optional<ProjectedProblem> pool;
  if (!space.has_root()) pool.emplace(space, space.rules.forced(), promising_terms(space, incumbents));
  LocalSearch search(space, pool ? *pool : space.root(), incumbents, deadline, hurry);
  std::minstd_rand random;
  for (int size = 0; !hurry.requested(); size = (size + 1) % static_cast<int>(open_sizes.size())) {
    if (!open_sizes[size]) continue;
    const int version = incumbents.version();
    search.restart(size, random);
    if (incumbents.version() != version) last_gain = deadline.seconds();
  }
}

}  // namespace leapfit::search
