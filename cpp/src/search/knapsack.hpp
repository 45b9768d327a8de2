// The cheapest way to make one choice in each block, for each total size, by dynamic programming.
#pragma once

#include "search/blocks.hpp"

namespace leapfit::search {

class Knapsack {
 public:
  // There is a price for each choice, and one that is infinite rules it out. Sizes run from 0 to `most_size`.
  Knapsack(const Blocks& blocks, Vector prices, Index most_size);

  // By size, infinite where no choices add up to it.
  auto least_costs() const { return costs_.rightCols<1>(); }
  // The choice in each block that gives the least cost of this size, which is finite.
  Indices cheapest_choices(Index size) const;
  // For each choice: whether some selection with it costs no more than the limit of its size.
  std::vector<bool> choices_within(const Vector& limits) const;

 private:
  const Blocks* blocks_;
  Vector prices_;
  Matrix costs_;  // by size, the least of the first b blocks
};

}  // namespace leapfit::search
