// The drop bound and the perspective bound for whole terms and for dependent columns. Each gives every choice
// a price (see blocks.hpp), and a subset costs at least the sum of its choices' prices. docs/search.md proves
// both.
#pragma once

#include "search/decisions.hpp"
#include "search/knapsack.hpp"

namespace leapfit::search {

// Costs and limits are rises in RSS over the model with every column, in the problem's units, by the size
// that is added to the fixed terms. A limit of minus infinity closes its size.
class BlockBound {
 public:
  // The basis has an inverse. Subsets that hold a forbidden set, or that are no candidates, may be ignored.
  BlockBound(const SearchSpace& space, const ProjectedProblem& problem, const Basis& basis,
             const std::vector<Terms>& forbidden, int most_added);
  BlockBound(const BlockBound&) = delete;

  Index most_added() const { return least_costs_.size() - 1; }
  double least_cost(int added) const { return least_costs_[added]; }
  Decisions decide(const Vector& limits) const;

  // Each of these gives up the choices that no subset within the limits makes. After that, `least_cost` holds
  // only for subsets within the limits.
  void tighten_by_drops(const Vector& limits);
  void tighten_by_perspective(const Vector& limits);

  // The term of the dependent column that it is best to branch on.
  int branching_term() const;

 private:
  void correlate_directions();
  Knapsack price_drops();
  std::optional<Vector> find_scales() const;
  Matrix scaled_blocks(const Vector& scales) const;
  bool keep_only(const std::vector<bool>& within);

  const ProjectedProblem& problem_;
  const Basis& basis_;
  const Blocks blocks_;

  // By choice.
  std::vector<bool> open_;
  Vector costs_;         // of making it alone
  Vector couplings_;     // see `price_drops`
  Matrix correlations_;  // of the directions of w in which they have that cost

  Vector least_costs_;
  std::optional<Knapsack> drops_;
};

}  // namespace leapfit::search
