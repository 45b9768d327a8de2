// Local search among terms that may have several columns, or rules.
#include <algorithm>

#include "search/basis.hpp"
#include "search/local_search.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// A move must lower the score by this much, which is more than the rounding of a tableau.
constexpr double kLeastGain = 1e-10;

struct Move {
  int term;
  double value;
};

// The term of the least value, if that is below `ceiling`.
template <class Value>
std::optional<Move> best_move(const Terms& terms, double ceiling, const Value& value_of) {
  std::optional<Move> best;
  for (const int term : terms) {
    const double value = value_of(term);
    if (value < (best ? best->value : ceiling) - kLeastGain) best = Move{term, value};
  }
  return best;
}

}  // namespace

double LocalSearch::value_of(Index terms, const TermModel::Fit& fit) const {
  const double norm = std::sqrt(fit.rss) * root_.response_norm;
  return space_.ranking.score(norm, root_.fixed_rank + fit.rank, length(space_.rules.forced()) + terms).value;
}

TermModel LocalSearch::model_of(const Terms& terms) {
  TermModel model(space_, root_, gram_);
  for (const int term : terms) {
    if (std::binary_search(root_.terms.begin(), root_.terms.end(), term)) model.add(term);
  }
  return model;
}

// It has the terms in order, as far as the rows go, but not those that add nothing.
TermModel LocalSearch::full_model() {
  TermModel model(space_, root_, gram_);
  for (const int term : space_.rules.needs_first_order()) {
    if (model.fit().rank == root_.free_rows || hurry_.requested()) break;
    if (!std::binary_search(root_.terms.begin(), root_.terms.end(), term)) continue;
    const Index rank = model.fit().rank;
    model.add(term);
    if (model.fit().rank == rank && !space_.rules.is_needed(term)) model.drop(term);
  }
  return model;
}

Terms LocalSearch::backward_order_with_aliasing() {
  TermModel model = full_model();
  Terms removed;
  while (!model.terms().empty() && !hurry_.requested()) {
    const Terms droppable = model.droppable();
    const auto move = best_move(droppable, kInfinity, [&](int term) { return model.fit_without(term).rss; });
    removed.push_back(move ? move->term : droppable.back());
    model.drop(removed.back());
  }
  return joined(model.terms(), {removed.rbegin(), removed.rend()});
}

// Adds or drops the best term for as long as the criterion falls, or the model is too large.
void LocalSearch::step(TermModel& model, Direction direction) const {
  const Index most_terms = space_.options.max_size - length(space_.rules.forced());
  for (Index steps = 0; steps < 2 * length(root_.terms) && !hurry_.requested(); ++steps) {
    const Index terms = length(model.terms());
    const double value = terms > most_terms ? kInfinity : value_of(terms, model.fit());
    std::optional<Move> drop;
    std::optional<Move> add;
    if (direction != Direction::forward) {
      drop = best_move(model.droppable(), value,
                       [&](int term) { return value_of(terms - 1, model.fit_without(term)); });
    }
    if (direction != Direction::backward && terms < most_terms) {
      add = best_move(model.addable(), drop ? drop->value : value,
                      [&](int term) { return value_of(terms + 1, model.fit_with(term)); });
    }
    if (add) {
      model.add(add->term);
    } else if (drop) {
      model.drop(drop->term);
    } else {
      return;
    }
  }
}

// Exchanges each term in turn for the best that could take its place. Returns whether any exchange gained.
bool LocalSearch::swap_once(TermModel& model) const {
  if (!space_.structured()) return model.swap_best_column();
  const Index terms = length(model.terms());
  bool gained = false;
  for (const int leaving : model.droppable()) {
    if (hurry_.requested()) return false;
    if (gained && !contains(model.droppable(), leaving)) continue;
    TermModel rest = model;
    rest.drop(leaving);
    const auto entering =
        best_move(without(rest.addable(), leaving), value_of(terms, model.fit()), [&](int term) {
          const TermModel::Fit fit = rest.fit_with(term);
          return fit.rank > rest.fit().rank ? value_of(terms, fit) : kInfinity;
        });
    if (!entering) continue;
    rest.add(entering->term);
    model = std::move(rest);
    gained = true;
  }
  return gained;
}

void LocalSearch::polish_and_seed(TermModel& model) {
  const auto seed = [&] {
    const Terms terms = joined(space_.rules.forced(), model.terms());
    const int size = space_.size_of(length(terms), root_.fixed_rank + model.fit().rank);
    if (size > space_.most_size || length(terms) > space_.options.max_size) return;
    const double norm = std::sqrt(model.fit().rss) * root_.response_norm;
    if (norm <= incumbents_.cutoff(size)) incumbents_.seed(sorted(terms), fitter_);
  };
  if (space_.by_criterion()) seed();
  for (Index swaps = 0; swaps < length(model.terms()) + tuning::kSpareSwaps && !hurry_.requested(); ++swaps) {
    if (space_.by_criterion()) step(model, Direction::both);
    if (!swap_once(model)) break;
  }
  seed();
}

void LocalSearch::swap_terms(const Terms& order) {
  TermModel prefix(space_, root_, gram_);
  for (const int term : order) {
    if (hurry_.requested()) return;
    prefix.add(term);
    TermModel model = prefix;
    polish_and_seed(model);
  }
}

void LocalSearch::step_by_criterion(bool every_direction) {
  const auto run_from = [&](const TermModel& start, Direction direction) {
    TermModel model = start;
    step(model, direction);
    polish_and_seed(model);
  };
  const TermModel empty(space_, root_, gram_);
  incumbents_.seed(space_.rules.forced(), fitter_);
  // The full model is a good start only if it has a residual, and costs O(p^3).
  if (root_.count() < root_.free_rows && root_.count() <= kMostInverseColumns) {
    const TermModel full = full_model();
    run_from(full, Direction::backward);
    if (every_direction) run_from(full, Direction::both);
  }
  run_from(empty, Direction::both);
  if (every_direction) run_from(empty, Direction::forward);
}

void LocalSearch::restart(int size, std::minstd_rand& random) {
  const std::optional<Terms> best = incumbents_.best_terms(size);
  if (!best) return;
  const auto pick = [&](const Terms& terms) { return terms[random() % terms.size()]; };
  TermModel model = model_of(*best);
  const Index terms = length(model.terms());
  const int replaced = 2 + static_cast<int>(random() % (tuning::kMostReplacedTerms - 1));
  for (int i = 0; i < replaced && !model.terms().empty(); ++i) model.drop(pick(model.droppable()));
  while (length(model.terms()) < terms) model.add(pick(model.addable()));
  polish_and_seed(model);
}

}  // namespace leapfit::search
