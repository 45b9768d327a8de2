#include "search/bounds.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace leapfit::search {
namespace {

// A sort key is the bits of a float that is not negative, which order as the floats do. Its last bits are
// replaced by the column's position, so that no two keys are equal.
constexpr int kPositionBits = kMostInverseColumns - 1;
static_assert((kMostInverseColumns & kPositionBits) == 0, "Positions must fill a whole number of bits");
constexpr int kMagnitudeBits = 0x7fffffff;
constexpr int kLastKey = 0x7f000000;  // above that of any price
constexpr double kHighestPrice = 1e30;
constexpr double kRoundDown = 1 - 1e-6;  // outweighs the rounding to single precision

// The add bound's coupling for a column that the fixed ones nearly explain. It makes the gain infinite.
constexpr double kHugeCoupling = 1e30;
constexpr double kCouplingMargin = 1e-9;  // outweighs the rounding of a correlation

// Writes each price's key, and the price rounded down as in the key. A NaN becomes 0, which bounds any cost.
// Columns that add nothing to the size come last.
void make_keys(const double* prices, const double* column_sizes, int width, int* keys, float* rounded) {
  for (int first = 0; first < width; first += Ints::kCount) {
    for (int i = first; i < first + Ints::kCount; ++i) {
      const float price = static_cast<float>(std::min(std::max(0.0, prices[i] * kRoundDown), kHighestPrice));
      int bits;
      std::memcpy(&bits, &price, sizeof bits);
      bits = (column_sizes[i] > 0 ? bits : kLastKey) & kMagnitudeBits & ~kPositionBits;
      std::memcpy(rounded + i, &bits, sizeof bits);
      keys[i] = bits | i;
    }
  }
}

// A key's rank is the number of smaller keys. Counting them takes O(m^2), but has no branches to mispredict.
void rank_keys(const int* keys, int count, int* ranks) {
  constexpr int kStripVectors = 4;
  for_each_strip<int, kStripVectors>(count, [&](int first, auto vectors) {
    Ints own[vectors];
    Ints smaller[vectors];
    for (int v = 0; v < vectors; ++v) {
      own[v] = load(keys + first + v * Ints::kCount);
      smaller[v] = 0;
    }
    for (int j = 0; j < count; ++j) {
      const Ints other = keys[j];
      for (int v = 0; v < vectors; ++v) smaller[v] += one_if_negative(other - own[v]);
    }
    for (int v = 0; v < vectors; ++v) store(ranks + first + v * Ints::kCount, smaller[v]);
  });
}

void sort_rounded_down(const double* prices, const double* column_sizes, int count, double* sorted) {
  alignas(kCacheLineBytes) int keys[kPaddedColumns];
  alignas(kCacheLineBytes) int ranks[kPaddedColumns];
  alignas(kCacheLineBytes) float rounded[kPaddedColumns];
  make_keys(prices, column_sizes, padded<int>(count), keys, rounded);
  rank_keys(keys, count, ranks);
  for (int i = 0; i < count; ++i) sorted[ranks[i]] = rounded[i];
}

// The drop bound's couplings: r_i sums the positive parts of w_i H_ij w_j, where w holds the weights. The
// positive part of x is (|x| + x) / 2, which takes two multiply-adds.
void find_drop_couplings(Node& node) {
  const int m = node.count;
  alignas(kCacheLineBytes) double magnitudes[kMostInverseColumns];  // of the weights
  for (int j = 0; j < m; j += kLanes) {
    const Doubles magnitude = load(node.column_mask + j) / sqrt(load(node.inverse_gram.diagonal + j));
    store(magnitudes + j, magnitude);
    store(node.weights + j, magnitude | sign_bit(load(node.inverse_gram.products + j)));
  }
  constexpr int kStripVectors = kLanes >= 8 ? 6 : 4;  // AVX-512 has twice the registers
  for_each_strip<double, kStripVectors>(m, [&](int first, auto vectors) {
    Doubles signed_sums[vectors];
    Doubles absolute_sums[vectors];
    for (int v = 0; v < vectors; ++v) {
      signed_sums[v] = 0.0;
      absolute_sums[v] = 0.0;
    }
    for (int i = 0; i < m; ++i) {
      const double* h = node.row(node.inverse_gram, i) + first;
      for (int v = 0; v < vectors; ++v) {
        const Doubles entry = load(h + v * kLanes);
        signed_sums[v] = add_product(signed_sums[v], entry, node.weights[i]);
        absolute_sums[v] = add_product(absolute_sums[v], abs(entry), magnitudes[i]);
      }
    }
    for (int v = 0; v < vectors; ++v) {
      const int j = first + v * kLanes;
      const Doubles twice = signed_sums[v] * load(node.weights + j) + absolute_sums[v] * load(magnitudes + j);
      store(node.coupling + j, twice * 0.5);
    }
  });
  node.coupling_valid = true;
}

// The add bound's couplings: r_i is the largest correlation in G between column i and another.
void find_add_couplings(Node& node) {
  const int m = node.count;
  for (int i = 0; i < m; ++i) {
    node.weights[i] = node.gram.diagonal[i] > node.shift ? 1 / std::sqrt(node.gram.diagonal[i]) : 0;
  }
  for (int i = 0; i < m; ++i) {
    const double* g = node.row(node.gram, i);
    const double weight = node.weights[i];
    node.weights[i] = 0;  // leaves out the column's correlation with itself
    Doubles most = 0.0;
    for (int j = 0; j < m; j += kLanes) most = max(most, abs(load(g + j)) * load(node.weights + j));
    node.coupling[i] = weight > 0 ? largest(most) * weight : kHugeCoupling;
    node.weights[i] = weight;
  }
  node.coupling_valid = true;
}

// The most that column i gains in any set of `added` columns. It may be infinite, but is never NaN.
double most_gain(const Node& node, int i, int added) {
  const double denominator = 1 - (added - 1) * node.coupling[i] * (1 + kCouplingMargin);
  const double z = node.gram.products[i] * node.weights[i];
  return denominator > 0 && !std::isnan(z) ? z * z / denominator : kInfinity;
}

}  // namespace

void GroupAggregator::operator()(const Node& node, double* values) {
  if (!needed()) return;
  const auto term = [&](int i) { return space_.rules.term_of(node.column(i)); };
  for (int i = 0; i < node.count; ++i) totals_[term(i)] = {0, 0};
  for (int i = 0; i < node.count; ++i) {
    totals_[term(i)].sum += values[i];
    totals_[term(i)].size += node.column_sizes[i];
  }
  for (int i = 0; i < node.count; ++i) values[i] = totals_[term(i)].sum / totals_[term(i)].size;
}

void Prices::sort(const Node& node, double base) {
  assert(node.count <= kMostInverseColumns);
  double* sorted = lower_bounds_ + 1;
  sort_rounded_down(values_, node.column_sizes, node.count, sorted);
  lower_bounds_[0] = std::isnan(base) ? -kInfinity : base;
  std::partial_sum(lower_bounds_, sorted + node.free_size, lower_bounds_);
}

void price_drops(Node& node, GroupAggregator& aggregator, Prices& prices) {
  assert(node.has_inverse);
  if (!node.coupling_valid) find_drop_couplings(node);
  for (int j = 0; j < node.count; j += kLanes) {
    const Doubles z = load(node.inverse_gram.products + j) * load(node.weights + j);
    // A coupling includes the column's own correlation of 1, so only rounding and padding give less.
    store(prices.values() + j, z * z / max(load(node.coupling + j), 1.0));
  }
  aggregator(node, prices.values());
  prices.sort(node, node.inverse_gram.rss);
}

int count_promising(Node& node, int added, double needed, Buffer<double>& gains) {
  if (!node.coupling_valid) find_add_couplings(node);
  const int m = node.count;
  if (length(gains) < 2 * m) gains.resize(2 * m);

  // A gain is small if `added` of its size fall short. Only the large ones need sorting.
  double* const large = gains.data() + m;
  int large_count = 0;
  int infinite_count = 0;
  double best_small = 0;
  for (int i = 0; i < m; ++i) {
    gains[i] = most_gain(node, i, added);
    if (gains[i] == kInfinity) {
      ++infinite_count;
    } else if (gains[i] * added < needed) {
      best_small = std::max(best_small, gains[i]);
    } else {
      large[large_count] = gains[i];
      ++large_count;
    }
  }
  std::sort(large, large + large_count, std::greater<>());

  for (int removed = 0; removed < large_count; ++removed) {
    const int taken = std::min(added, large_count - removed);
    const double best =
        std::accumulate(large + removed, large + removed + taken, (added - taken) * best_small);
    if (best < needed) return infinite_count + removed;
  }
  return infinite_count + large_count;
}

}  // namespace leapfit::search
