// What one search is over: the data, the terms that it may choose, its sizes and its ranking. It does not
// change during the search. Norms of residuals are relative to that of the response.
#pragma once

#include <memory>

#include "leapfit/search.hpp"
#include "models/scaled_factor.hpp"
#include "models/term_rules.hpp"
#include "search/exchanges.hpp"

namespace leapfit::search {

class SearchSpace {
 public:
  SearchSpace(const Factor& source, const VectorIn& tolerances, const SearchOptions& settings);
  ~SearchSpace();

  // The free terms with the forced ones projected out.
  const ProjectedProblem& root() const { return *root_; }

  // Sizes count terms, or with a criterion the rank, since that is what it charges for.
  bool sized_by_rank() const { return ranking.by_criterion(); }
  int size_of(Index terms, Index rank) const { return static_cast<int>(sized_by_rank() ? rank : terms); }
  // The most that some of these free terms can add to the size of a candidate, within this much more rank.
  int most_added_size(const Terms& terms, Index rank) const;
  // Whether adding or dropping a term can involve more than one column.
  bool structured() const { return rules.grouped() || rules.hierarchical(); }

  // The best score that a model of this size and norm can have, and its inverse: see Ranking::norm_for.
  Ranking::Score best_score(int size, double norm) const;
  double largest_norm_for(int size, double value) const;

  const SearchOptions& options;
  const Vector tolerance;
  const ScaledFactor factor;
  const TermRules rules;
  const Ranking ranking;

  Terms free;  // the rules' free terms, less those that add nothing to the forced ones or copy an earlier one
  Exchanges exchanges;
  int least_size = 0;
  int most_size = 0;
  double least_norm = 0;  // no fit is better

 private:
  void find_sizes(Index forced_rank);

  std::unique_ptr<const ProjectedProblem> root_;
  // By size: the fewest and the most terms that a candidate can have.
  std::vector<std::pair<Index, Index>> term_counts_;
};

}  // namespace leapfit::search
