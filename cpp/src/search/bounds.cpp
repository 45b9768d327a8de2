#include "search/bounds.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount;

// Sorts by counting how many keys are smaller, which has no branches to mispredict. A key is a float whose
// last bits are its position, so that no two are equal. Values that do not count come last.
void sort_roughly(const double* values, const double* counted, int count, double* sorted) {
  using namespace Eigen::internal;
  using Keys = packet_traits<int>::type;
  constexpr int kKeys = packet_traits<int>::size, kPosition = kMostInverseColumns - 1;
  alignas(64) int keys[kMostInverseColumns + 16], ranks[kMostInverseColumns + 16];
  alignas(64) float rounded[kMostInverseColumns + 16];
  const int width = simd::round_up(count, kKeys);
  for (int first = 0; first < width; first += kKeys) {
    for (int i = first; i < first + kKeys; ++i) {
      const float value = static_cast<float>(std::min(values[i] * (1 - 1e-6), 1e30));
      int bits;
      std::memcpy(&bits, &value, sizeof bits);
      bits = (counted[i] > 0 ? bits : 0x7f000000) & 0x7fffffff & ~kPosition;
      std::memcpy(rounded + i, &bits, sizeof bits);
      keys[i] = bits | i;
    }
  }
  for (int first = 0; first < width; first += 4 * kKeys) {
    simd::with_constant<4>((width - first) / kKeys, [&](auto vectors) {
      Keys own[vectors], smaller[vectors];
      for (int v = 0; v < vectors; ++v)
        own[v] = pload<Keys>(keys + first + v * kKeys), smaller[v] = pset1<Keys>(0);
      for (int j = 0; j < count; ++j) {
        const Keys other = pset1<Keys>(keys[j]);
        for (int v = 0; v < vectors; ++v)
          smaller[v] = padd(smaller[v], plogical_shift_right<31>(psub(other, own[v])));
      }
      for (int v = 0; v < vectors; ++v) pstore(ranks + first + v * kKeys, smaller[v]);
    });
  }
  for (int i = 0; i < count; ++i) sorted[ranks[i]] = rounded[i];
}

// The positive part of x is (|x| + x) / 2, which takes two multiply-adds.
void couple_drops(Node& node) {
  const int m = node.count;
  alignas(64) double sizes[kMostInverseColumns];
  for (int j = 0; j < m; j += kStep) {
    const Doubles size = load(node.column_mask + j) / sqrt(load(node.inverse_gram.diagonal + j));
    store(sizes + j, size);
    store(node.weights + j, size | sign_bit(load(node.inverse_gram.products + j)));
  }
  for_each_strip<double, kStep >= 8 ? 6 : 4>(m, [&](int first, auto vectors) {
    Doubles plain[vectors], absolute[vectors];
    for (int v = 0; v < vectors; ++v) plain[v] = absolute[v] = 0.0;
    for (int i = 0; i < m; ++i) {
      const double* h = node.row(node.inverse_gram, i) + first;
      for (int v = 0; v < vectors; ++v) {
        const Doubles entry = load(h + v * kStep);
        plain[v] = add_product(plain[v], entry, node.weights[i]);
        absolute[v] = add_product(absolute[v], abs(entry), sizes[i]);
      }
    }
    for (int v = 0, j = first; v < vectors; ++v, j += kStep) {
      store(node.coupling + j, (plain[v] * load(node.weights + j) + absolute[v] * load(sizes + j)) * 0.5);
    }
  });
  node.coupling_valid = true;
}

// A column with no remainder to speak of gets an infinite coupling.
void couple_adds(Node& node) {
  const int m = node.count;
  for (int i = 0; i < m; ++i) {
    node.weights[i] = node.gram.diagonal[i] > node.shift ? 1 / std::sqrt(node.gram.diagonal[i]) : 0;
  }
  for (int i = 0; i < m; ++i) {
    const double weight = std::exchange(node.weights[i], 0), *g = node.row(node.gram, i);
    Doubles most = 0.0;
    for (int j = 0; j < m; j += kStep) most = max(most, abs(load(g + j)) * load(node.weights + j));
    node.coupling[i] = weight > 0 ? largest(most) * weight : 1e30;
    node.weights[i] = weight;
  }
  node.coupling_valid = true;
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
  double* sorted = floors_ + 1;
  sort_roughly(values_, node.column_sizes, node.count, sorted);
  floors_[0] = base;
  std::partial_sum(floors_, sorted + node.free_size, floors_);
}

void price_drops(Node& node, GroupAggregator& aggregator, Prices& prices) {
  if (!node.coupling_valid) couple_drops(node);
  for (int j = 0; j < node.count; j += kStep) {
    const Doubles z = load(node.inverse_gram.products + j) * load(node.weights + j);
    store(prices.values() + j, z * z / max(load(node.coupling + j), 1.0));
  }
  aggregator(node, prices.values());
  prices.sort(node, node.inverse_gram.rss);
}

int count_promising(Node& node, int added, double needed, Buffer<double>& gains) {
  if (!node.coupling_valid) couple_adds(node);
  const int m = node.count;
  if (length(gains) < 2 * m) gains.resize(2 * m);
  double* const large = gains.data() + m;  // no set of the other columns reaches what is needed
  int count = 0, infinite = 0;
  double small = 0;
  for (int i = 0; i < m; ++i) {
    const double room = 1 - (added - 1) * node.coupling[i] * (1 + 1e-9);
    const double z = node.gram.products[i] * node.weights[i];
    gains[i] = room > 0 ? z * z / room : kInfinity;
    if (gains[i] == kInfinity) {
      ++infinite;
    } else if (gains[i] * added >= needed) {
      large[count++] = gains[i];
    } else {
      small = std::max(small, gains[i]);
    }
  }
  std::sort(large, large + count, std::greater<>());
  int gone = 0;
  for (; gone < count; ++gone) {
    const int taken = std::min(added, count - gone);
    if (std::accumulate(large + gone, large + gone + taken, (added - taken) * small) < needed) break;
  }
  return infinite + gone;
}

}  // namespace leapfit::search
