// Exact dependencies among single columns, such as copies, or dummies for every level.
//
// A circuit is a least set of dependent columns. A subset that has all but one of them keeps its span when it
// exchanges any of them for the missing one. So k circuits make each model tie with exponentially many
// others. The search visits only the earliest of these, which wins the tie, and derives the rest if it needs
// them.
#pragma once

#include "models/term_rules.hpp"

namespace leapfit::search {

class ProjectedProblem;
class SearchSpace;

class Exchanges {
 public:
  Exchanges() = default;
  // Finds circuits among the terms of `root` that have one column and that no rule involves.
  Exchanges(const SearchSpace& space, const ProjectedProblem& root);

  bool empty() const { return circuits_.empty(); }
  Terms without_copies(Terms terms) const;
  // The subset that is left once no exchange brings in an earlier term. Subsets here are sorted.
  Terms earliest_equivalent(Terms subset) const;
  // The subsets that are one exchange for a later term away.
  std::vector<Terms> later_equivalents(const Terms& subset) const;
  // Sets of free terms that no earliest subset with the fixed terms can hold whole.
  std::vector<Terms> forbidden_sets(const Terms& fixed, const Terms& free) const;

 private:
  void find_copies(const ProjectedProblem& root, const Vector& rounding, Indices& columns);
  void find_circuits(const ProjectedProblem& root, const Vector& rounding, const Indices& columns);

  int term_count_ = 0;
  std::vector<Terms> circuits_;  // each is sorted; those of copies come first
  Index copies_ = 0;
};

}  // namespace leapfit::search
