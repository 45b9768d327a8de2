#include "averaging/block.hpp"

namespace leapfit::averaging {
namespace {

using OneLane = simd::Lanes<double, 1>;

constexpr int kPowersAtOnce = 4;  // hides the latency of repeated squaring

}  // namespace

Block::Block() : variances_(1 << kMostColumns) {
  // The padding keeps arrays whose lengths are powers of two out of each other's cache sets.
  constexpr int kPadding = simd::kCacheLineBytes / sizeof(double);
  int total = 0;
  for (int i = 0; i <= kMostColumns; ++i) {
    for (int j = 0; j <= i; ++j) {
      offsets_[i][j] = offsets_[j][i] = total;
      total += simd::padded<double>(1 << (kMostColumns - i)) + kPadding;
    }
  }
  entries_.resize(total);
  size_of_[0] = 0;
  for (int subset = 1; subset < 1 << kMostColumns; ++subset)
    size_of_[subset] = size_of_[subset / 2] + subset % 2;
}

// Leaves the multipliers and the inverse of the pivot in the pivot's row.
template <class L, int Pivot>
void Block::eliminate(int subsets) {
  double* const base = entries_.data();
  for (int s = 0; s < subsets; s += L::kCount) {
    const L inverse = L(1) / L::load(base + offsets_[Pivot][Pivot] + s);
    store(base + offsets_[Pivot][Pivot] + s, inverse);
    L row[Pivot];
    for (int i = 0; i < Pivot; ++i) {
      row[i] = L::load(base + offsets_[Pivot][i] + s);
      const L multiplier = row[i] * inverse;
      store(base + offsets_[Pivot][i] + s, multiplier);
      for (int j = 0; j <= i; ++j) {
        double* const without = base + offsets_[i][j] + s;
        store(without + subsets, less_product(L::load(without), multiplier, row[j]));
      }
    }
  }
}

template <class L, int Ways>
double Block::weigh_losses(const Weights& weights) {
  // By the size of the subset in the first lane.
  L factors[kMostColumns + 1];
  L variance_factors[kMostColumns + 1];
  L totals[kMostColumns + 1];
  const int largest_first = count_ - size_of_[L::kCount - 1];
  double lanes[L::kCount];
  for (int size = 0; size <= largest_first; ++size) {
    for (int lane = 0; lane < L::kCount; ++lane) lanes[lane] = weights.factors[size + size_of_[lane]];
    factors[size] = L::load(lanes);
    for (int lane = 0; lane < L::kCount; ++lane)
      lanes[lane] = weights.variance_factors[size + size_of_[lane]];
    variance_factors[size] = L::load(lanes);
    totals[size] = L(0);
  }

  double* const values = entry(0, 0);
  double* const variances = variances_.data();
  const Index exponent = weights.exponent;
  const L reference = weights.reference;
  const L least_loss = weights.least_loss;
  const int subsets = 1 << count_;
  L heaviest = 0;
  for (int first = 0; first < subsets; first += Ways * L::kCount) {
    L square[Ways];
    L power[Ways];
    for (int way = 0; way < Ways; ++way) {
      square[way] = reference / max(L::load(values + first + way * L::kCount), least_loss);
      power[way] = exponent % 2 ? sqrt(square[way]) : L(1);
    }
    for (Index rest = exponent / 2; rest > 0; rest >>= 1) {
      if (rest & 1) {
        for (int way = 0; way < Ways; ++way) power[way] = power[way] * square[way];
      }
      for (int way = 0; way < Ways; ++way) square[way] = square[way] * square[way];
    }
    for (int way = 0; way < Ways; ++way) {
      const int s = first + way * L::kCount;
      const int size = size_of_[s];
      const L weight = power[way] * factors[size];
      store(variances + s, weight * max(L::load(values + s), least_loss) * variance_factors[size]);
      store(values + s, weight);
      totals[size] += weight;
      heaviest = max(heaviest, weight);
    }
  }

  sizes.fill(0);
  for (int size = 0; size <= largest_first; ++size) {
    store(lanes, totals[size]);
    for (int lane = 0; lane < L::kCount; ++lane) sizes[size + size_of_[lane]] += lanes[lane];
  }
  return largest(heaviest);
}

// Where the pivot is in, its entry of u is minus the multipliers times the other entries, plus noise whose
// variance is the residual variance over the pivot.
template <class L, int Pivot>
void Block::substitute(int subsets) {
  double* const base = entries_.data();
  double* const variances = variances_.data();
  L included = 0;
  for (int s = 0; s < subsets; s += L::kCount) {
    L multipliers[Pivot];
    L row[Pivot];
    for (int i = 0; i < Pivot; ++i) {
      multipliers[i] = L::load(base + offsets_[Pivot][i] + s);
      row[i] = L(0);
    }
    included += L::load(base + s + subsets);
    for (int i = 0; i < Pivot; ++i) {
      for (int j = 0; j <= i; ++j) {
        double* const without = base + offsets_[i][j] + s;
        const L with = L::load(without + subsets);
        store(without, L::load(without) + with);
        row[i] = less_product(row[i], multipliers[j], with);
        if (j < i) row[j] = less_product(row[j], multipliers[i], with);
      }
    }
    const L variance = L::load(variances + s + subsets);
    store(variances + s, L::load(variances + s) + variance);
    L square = variance * L::load(base + offsets_[Pivot][Pivot] + s);
    for (int i = 0; i < Pivot; ++i) {
      square = less_product(square, multipliers[i], row[i]);
      store(base + offsets_[Pivot][i] + s, row[i]);
    }
    store(base + offsets_[Pivot][Pivot] + s, square);
  }
  inclusion[Pivot] = sum(included);
}

double Block::weigh(int count, const Weights& weights) {
  count_ = count;
  for (int pivot = count; pivot >= 1; --pivot) {
    const int subsets = 1 << (count - pivot);
    simd::with_constant<kMostColumns>(pivot, [&](auto constant) {
      constexpr int kPivot = decltype(constant)::value;
      if (subsets < simd::kLanes) return eliminate<OneLane, kPivot>(subsets);
      eliminate<simd::Doubles, kPivot>(subsets);
    });
  }
  if (1 << count < kPowersAtOnce * simd::kLanes) return weigh_losses<OneLane, 1>(weights);
  return weigh_losses<simd::Doubles, kPowersAtOnce>(weights);
}

void Block::gather() {
  for (int pivot = 1; pivot <= count_; ++pivot) {
    const int subsets = 1 << (count_ - pivot);
    simd::with_constant<kMostColumns>(pivot, [&](auto constant) {
      constexpr int kPivot = decltype(constant)::value;
      if (subsets < simd::kLanes) return substitute<OneLane, kPivot>(subsets);
      substitute<simd::Doubles, kPivot>(subsets);
    });
  }
}

}  // namespace leapfit::averaging
