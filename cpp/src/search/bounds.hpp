// Lower bounds on the RSS of a node's subsets. docs/search.md proves each.
//
// A NaN, as from overflow on nearly dependent columns, can only weaken a bound.
#pragma once

#include "search/node.hpp"

namespace leapfit::search {

// Room for an entry for each column of a node that has H, with padding to whole vectors of any type.
inline constexpr int kPaddedColumns = kMostInverseColumns + kCacheLineBytes / sizeof(float);

// Replaces the value of each column by the sum over its term, or by the mean if sizes count columns.
class GroupAggregator {
 public:
  explicit GroupAggregator(const SearchSpace& space) : space_(space), totals_(space.rules.count()) {}
  bool needed() const { return space_.rules.grouped(); }
  void operator()(const Node& node, double* values);

 private:
  const SearchSpace& space_;
  struct Total {
    double sum;
    double size;
  };
  std::vector<Total> totals_;  // by term
};

// A bound of the form: a base, plus a price for each term that is dropped. It is least for the cheapest
// terms.
class Prices {
 public:
  // Where to write a price for each column, before calling `sort`.
  double* values() { return values_; }
  const double* values() const { return values_; }
  // Sorts the prices and adds them up. For speed, it rounds each down by up to a ten-thousandth.
  void sort(const Node& node, double base);

  // For the subsets whose size is `dropped` less than that of all the node's terms.
  double lower_bound(int dropped) const {
    assert(dropped >= 0 && dropped < kPaddedColumns);
    return lower_bounds_[dropped];
  }
  // To get under `limit`, such a subset must keep every column whose price is above this.
  double keep_above(int dropped, double limit) const { return limit - lower_bound(dropped - 1); }
  // And it must drop every column whose price is below this.
  double drop_below(int dropped, double limit) const { return lower_bound(dropped + 1) - limit; }

 private:
  alignas(kCacheLineBytes) double values_[kPaddedColumns];
  alignas(kCacheLineBytes) double lower_bounds_[kPaddedColumns];
};

// The drop bound. Column i costs z_i^2 / r_i, where z_i^2 is the cost of dropping it alone, and the coupling
// r_i sums the correlations in H that work in its favour. O(m^2) if the coupling is not valid, and otherwise
// O(m).
void price_drops(Node& node, GroupAggregator& aggregator, Prices& prices);

// The add bound, which needs no H. Among `added` columns, column i gains at most c_i^2 / G_ii over
// 1 - (added - 1) r_i, where the coupling r_i is its largest correlation. Writes those gains, infinite ones
// too, and returns how many of the best columns must go before the rest cannot gain `needed`.
int count_promising(Node& node, int added, double needed, Buffer<double>& gains);

}  // namespace leapfit::search
