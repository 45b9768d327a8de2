// Floors on the RSS of a node's subsets. docs/search.md proves each.
#pragma once

#include "search/node.hpp"

namespace leapfit::search {

// Replaces the value of each column by the sum over its term, or if sizes count columns by the mean.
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

// A floor of the form: a base, plus a price for each term that is dropped. The cheapest drops give its least.
class Prices {
 public:
  // Where to write a price for each column, before calling `sort`.
  double* values() { return values_; }
  const double* values() const { return values_; }
  // The quick sort rounds prices down by up to a ten-thousandth.
  void sort(const Node& node, double base);

  double lower_bound(int dropped) const { return floors_[dropped]; }
  // No subset with `dropped` drops reaches `limit` without a column dearer than this...
  double keep_above(int dropped, double limit) const { return limit - floors_[dropped - 1]; }
  // ...or with a column cheaper than this.
  double drop_below(int dropped, double limit) const { return floors_[dropped + 1] - limit; }

 private:
  alignas(64) double values_[kMostInverseColumns + 16], floors_[kMostInverseColumns + 16];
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
