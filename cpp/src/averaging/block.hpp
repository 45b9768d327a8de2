// The sum over every subset of a few columns, on vectors, with the moments of their coefficients.
//
// Eliminating a column from the cross products of N subsets gives those of N more, so the work for each model
// is constant. The same steps in reverse carry the moments back up.
#pragma once

#include <array>

#include "simd.hpp"

namespace leapfit::averaging {

// Index 0 is the response and the columns count from 1. Subset s has column j if its bit count - j is set.
class Block {
 public:
  static constexpr int kMostColumns = 10;
  using BySize = std::array<double, kMostColumns + 1>;

  // A subset of k columns has the weight factors[k] (reference / loss)^(exponent / 2).
  struct Weights {
    BySize factors;
    BySize variance_factors;
    double reference;
    double least_loss;
    Index exponent;
  };

  Block();

  // Before `weigh`, for j <= i: the cross product, with the loss at (0, 0). After `gather`: the weighted sum
  // of u_i u_j and of their covariance, where u is 1 followed by the negated coefficients.
  double& at(int i, int j) { return *entry(i, j); }

  // Returns the largest weight.
  double weigh(int count, const Weights& weights);
  double weight_of(int subset) { return entry(0, 0)[subset]; }  // until `gather`
  void gather();

  // Weighted sums, after `gather`.
  double residual_variance() const { return variances_[0]; }
  BySize sizes;
  BySize inclusion;  // by column

 private:
  double* entry(int i, int j) { return entries_.data() + offsets_[i][j]; }
  template <class L, int Pivot>
  void eliminate(int subsets);
  template <class L, int Ways>
  double weigh_losses(const Weights& weights);
  template <class L, int Pivot>
  void substitute(int subsets);

  int count_ = 0;
  int offsets_[kMostColumns + 1][kMostColumns + 1];
  Vector entries_;  // for each entry of the symmetric matrix, a value by subset
  Vector variances_;
  std::array<unsigned char, 1 << kMostColumns> size_of_;
};

}  // namespace leapfit::averaging
