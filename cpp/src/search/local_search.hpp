// Searches that prove nothing. They are methods in their own right, and give the exact search its first
// cutoffs.
#pragma once

#include <random>

#include "leapfit/stop_token.hpp"
#include "search/deadline.hpp"
#include "search/incumbents.hpp"
#include "search/term_model.hpp"

namespace leapfit::search {

// Offers the incumbents the models of the options' method, or for an exact search those that repay their
// cost.
void find_starting_models(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline);

// Changes the best models of the open sizes at random and improves them again, for a share of the time limit.
void restart_at_random(const SearchSpace& space, Incumbents& incumbents, Deadline& deadline,
                       const std::vector<bool>& open_sizes);

// What those searches share. Lists of terms here leave out the forced ones.
class LocalSearch {
 public:
  // They choose among the terms of `root`. `hurry` ends each with what it has.
  LocalSearch(const SearchSpace& space, const ProjectedProblem& root, Incumbents& incumbents,
              Deadline& deadline, const StopToken& hurry);

  // Offers each prefix of `order`, less any term that it makes redundant. Returns the terms of the last.
  Terms seed_prefixes(const Terms& order);
  // Offers a model of each size that has none, from the narrowest terms.
  void fill_missing_sizes();

  // In column_swaps.cpp: adds, drops and swaps single columns until no size improves, in O(k p) a move. It
  // also starts from each prefix of `order`.
  void swap_columns(const Terms& order);

  // In term_moves.cpp: the same for terms with rules, from each prefix of `order`.
  void swap_terms(const Terms& order);
  // Stepwise selection by the criterion from the empty and the full model, and then swaps.
  void step_by_criterion(bool every_direction);
  Terms backward_order_with_aliasing();
  void restart(int size, std::minstd_rand& random);

 private:
  class ColumnSwaps;
  enum class Direction { forward, backward, both };

  // Models of up to this many terms are quick to fit, so they are offered however late it is.
  static constexpr int kAlwaysSeededSize = 100;

  // Whether the last fit has used up the rows.
  bool is_saturated() const { return fitter_.rank() == root_.fixed_rank + root_.free_rows; }
  TermModel model_of(const Terms& terms);
  TermModel full_model();
  double value_of(Index terms, const TermModel::Fit& fit) const;
  void step(TermModel& model, Direction direction) const;
  bool swap_once(TermModel& model) const;
  void polish_and_seed(TermModel& model);

  const SearchSpace& space_;
  Incumbents& incumbents_;
  Deadline& deadline_;
  const StopToken& hurry_;
  const ProjectedProblem& root_;
  LazyGram gram_;
  SubsetFitter fitter_;
};

}  // namespace leapfit::search
