// The perspective bound, from inverse_gram. If I - H is positive semidefinite, then for any vector u and
// g = u - H u, dropping a set of columns leaves an RSS of at least
//
//     RSS - u'g + the sum over the set of (beta_i + g_i)^2.
//
// Two choices make it strong: u, and the scale of the columns that puts H below I. Neither affects its
// validity.
#pragma once

#include "search/bounds.hpp"

namespace leapfit::search {

class Perspective {
 public:
  Perspective(Index columns, GroupAggregator& aggregator);

  // Over a few sizes, the prices for the lowest serve for all.
  static bool prices_both_ends(const Node& node) { return node.hi - node.lo >= 4; }

  // Improves u for the node's lowest (end 0) or highest (end 1) open size, until the floor passes `limit` or
  // seems unable to, and prices the columns with it. Each step is one product with H.
  void price(Node& node, int end, double limit, Prices& prices);

  // Rescales H, to give most room to the columns that the last calls of `price` left undecided.
  // About m^3 / 6 multiply-adds.
  void choose_scale(Node& node);

  // After `price`: the coefficients of the relaxed solution.
  const double* coefficients(int end) const { return coefficients_[end]; }

 private:
  static constexpr int kRank = 8, kMost = kMostInverseColumns;

  void find_diagonal(const Node& node, int width, int sweeps);
  bool dominates(int count, int width);

  GroupAggregator& aggregator_;
  alignas(64) double reflected_[kMost], sizes_[kMost], next_[kMost], shares_[2][kMost],
      coefficients_[2][kMost];
  alignas(64) float importance_[kMost], diagonal_[kMost];
  Buffer<float> single_, factor_, vectors_;
  Buffer<float> directions_;  // by column of the design: where the last tuning left its vector
};

}  // namespace leapfit::search
