// What one search is over: the data, the terms that it may choose, its sizes and its ranking. It does not
// change during the search. Norms of residuals are relative to that of the response.
#pragma once

#include <memory>

#include "leapfit/search.hpp"
#include "leapfit/stop_token.hpp"
#include "models/scaled_factor.hpp"
#include "models/term_rules.hpp"
#include "search/exchanges.hpp"

namespace leapfit::search {

class UnitColumns;

class SearchSpace {
 public:
  SearchSpace(const Factor& source, const VectorIn& tolerances, const SearchOptions& settings);
  // On the rows. `response` is the factor of the intercept and the response alone.
  SearchSpace(const Problem& problem, const Factor& response, const VectorIn& tolerances,
              const SearchOptions& settings);
  ~SearchSpace();

  // The free terms with the forced ones projected out. A wide search has only the rounded columns, since that
  // would be too large.
  bool has_root() const { return root_ != nullptr; }
  const ProjectedProblem& root() const { return *root_; }
  const UnitColumns& unit_columns() const { return *unit_columns_; }

  // Strengthens the ridge bound, if there are more rows than columns. This is the one change after
  // construction.
  void find_least_eigenvalue(const StopToken& stop);
  // What the ridge bound divides by. There is no such bound if it is 0.
  double curvature() const { return unit_columns_ ? options.ridge + least_eigenvalue : 0; }

  // Whether the models of all sizes compete in one list.
  bool by_criterion() const { return ranking.by_criterion(); }
  // Sizes count terms, or the rank if that is what the criterion charges for.
  bool sized_by_rank() const { return ranking.charges_rank(); }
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
  double least_norm = 0;        // no fit is better
  double least_eigenvalue = 0;  // none of the unit columns' Gram matrix is less

 private:
  void prepare();
  void find_sizes(Index forced_rank);

  std::unique_ptr<const ProjectedProblem> root_;
  std::unique_ptr<const UnitColumns> unit_columns_;
  // By size: the fewest and the most terms that a candidate can have.
  std::vector<std::pair<Index, Index>> term_counts_;
};

}  // namespace leapfit::search
