// A model that changes a whole term at a time, within the rules. Its terms may have aliased columns.
#pragma once

#include "search/tableau.hpp"

namespace leapfit::search {

// Terms here are the free terms of the root problem, and RSS and rank are in its units.
class TermModel {
 public:
  struct Fit {
    double rss;
    Index rank;
  };

  TermModel(const SearchSpace& space, const ProjectedProblem& root, LazyGram& gram);

  const Terms& terms() const { return terms_; }
  Fit fit() const { return {std::max(tableau_.rss(), 0.0), tableau_.size()}; }

  Terms addable() const;
  Terms droppable() const { return space_->rules.droppable(terms_); }
  // What the fit would be after one move.
  Fit fit_with(int term) const;
  Fit fit_without(int term) const;

  void add(int term);
  void drop(int term);
  // Makes the best exchange of terms that are all single columns with no rules. Returns false if none gains.
  bool swap_best_column();

 private:
  void sweep_aliased();

  const SearchSpace* space_;
  const ProjectedProblem* root_;
  LazyGram* gram_;
  Tableau tableau_;
  Terms terms_;
  std::vector<int> aliased_;  // the terms' columns that are not in the tableau
};

}  // namespace leapfit::search
