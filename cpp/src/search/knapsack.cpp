#include "search/knapsack.hpp"

namespace leapfit::search {
namespace {

// Stands for no limit, so that the infinite cost of an impossible size still exceeds it.
constexpr double kLargestLimit = 1e300;

// Calls visit(choice, size) for each size below `end` of each of the block's choices that has a price.
template <class Visit>
void for_each_size(const Blocks& blocks, Index block, const Vector& prices, Index end, const Visit& visit) {
  for (Index o = blocks.blocks[block].first_choice; o < blocks.blocks[block].end_choice; ++o) {
    if (prices[o] == kInfinity) continue;
    const Choice& choice = blocks.choices[o];
    for (Index size = choice.least_size; size <= choice.most_size && size < end; ++size) visit(o, size);
  }
}

}  // namespace

Knapsack::Knapsack(const Blocks& blocks, Vector prices, Index most_size)
    : blocks_(&blocks),
      prices_(std::move(prices)),
      costs_(Matrix::Constant(most_size + 1, length(blocks.blocks) + 1, kInfinity)) {
  const Index sizes = costs_.rows();
  costs_(0, 0) = 0;
  for (Index b = 0; b < length(blocks.blocks); ++b) {
    for_each_size(blocks, b, prices_, sizes, [&](Index o, Index size) {
      auto after = costs_.col(b + 1).tail(sizes - size).array();
      after = after.min(costs_.col(b).head(sizes - size).array() + prices_[o]);
    });
  }
}

Indices Knapsack::cheapest_choices(Index size) const {
  Indices chosen(blocks_->blocks.size());
  for (Index b = length(chosen) - 1; b >= 0; --b) {
    double least = kInfinity;
    Index own_size = 0;
    for_each_size(*blocks_, b, prices_, size + 1, [&](Index o, Index added) {
      const double cost = costs_(size - added, b) + prices_[o];
      if (cost >= least) return;
      least = cost;
      chosen[b] = o;
      own_size = added;
    });
    size -= own_size;
  }
  return chosen;
}

// From the last block to the first, `allowance` is the most that the earlier blocks may cost, by their size.
std::vector<bool> Knapsack::choices_within(const Vector& limits) const {
  const Index sizes = costs_.rows();
  std::vector<bool> within(prices_.size());
  Eigen::ArrayXd allowance = limits.cwiseMin(kLargestLimit);
  Eigen::ArrayXd earlier(sizes);
  for (Index b = length(blocks_->blocks) - 1; b >= 0; --b) {
    earlier.setConstant(-kInfinity);
    for_each_size(*blocks_, b, prices_, sizes, [&](Index o, Index size) {
      const auto left = allowance.tail(sizes - size) - prices_[o];
      if ((left - costs_.col(b).head(sizes - size).array()).maxCoeff() >= 0) within[o] = true;
      earlier.head(sizes - size) = earlier.head(sizes - size).max(left);
    });
    allowance.swap(earlier);
  }
  return within;
}

}  // namespace leapfit::search
