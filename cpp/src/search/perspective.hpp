// The perspective bound, which needs H. If I - H is positive semidefinite, then for any vector u and
// g = u - H u, dropping a set of columns leaves an RSS of at least
//
//     RSS - u'g + the sum over the set of (beta_i + g_i)^2.
//
// Two choices make it strong: u, and the scale of the columns that puts H below I. Neither affects its
// validity.
#pragma once

#include "search/bounds.hpp"
#include "search/diagonal_bound.hpp"

namespace leapfit::search {

class Perspective {
 public:
  Perspective(Index columns, GroupAggregator& aggregator);

  static bool prices_both_ends(const Node& node) {
    return node.hi - node.lo + 1 >= tuning::kSizesForBothEnds;
  }

  // Improves u for the node's lowest or highest open size, until the bound passes `limit` or seems unable to,
  // and prices the columns with it. Each step is one product with H.
  void price(Node& node, End end, double limit, Prices& prices);

  // Rescales H, so that the bound is tightest for the columns that the last calls of `price` left undecided.
  // About m^3 / 6 multiply-adds.
  void choose_scale(Node& node);

  // After `price`: the coefficients of the relaxed solution.
  const double* coefficients(End end) const { return coefficients_[end]; }

 private:
  double evaluate_dual(const Node& node, End end, double* prices);
  void aggregate_terms(const Node& node, double* prices);
  double propose_dual(Node& node, End end, double base, const double* prices);
  void start_from_unit_diagonal(Node& node);

  GroupAggregator& aggregator_;
  DiagonalBound diagonal_bound_;

  // These have an entry for each column.
  alignas(kCacheLineBytes) double reflected_[kMostInverseColumns];   // v = 2 (beta + g) - u
  alignas(kCacheLineBytes) double magnitudes_[kMostInverseColumns];  // |v|, or its length over the term
  alignas(kCacheLineBytes) double next_dual_[kMostInverseColumns];
  alignas(
      kCacheLineBytes) double shares_[2][kMostInverseColumns];  // by End: how far it is in the relaxed model
  alignas(kCacheLineBytes) double coefficients_[2][kMostInverseColumns];  // by End
  alignas(kCacheLineBytes) double scale_[kMostInverseColumns];
  alignas(kCacheLineBytes) float importance_[kMostInverseColumns];
};

}  // namespace leapfit::search
