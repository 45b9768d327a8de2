// A small diagonal matrix D for which D - H is positive semidefinite. The perspective bound scales by it.
//
// The least such D, with entries weighted by importance, solves a semidefinite program. Its dual asks for
// vectors v_i of given lengths that maximize the sum of H_ij v_i'v_j. A power iteration on vectors of low
// rank finds them (Burer and Monteiro, 2003), and then D_i v_i = sum_j H_ij v_j. That only estimates D, so it
// is enlarged until D - H has a Cholesky factorization. All of this is in single precision.
#pragma once

#include "search/node.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {

class DiagonalBound {
 public:
  // For nodes of a design that has this many columns.
  explicit DiagonalBound(Index columns);

  // Finds D for the node's H. `importance` is positive for each column, and padded with zeros.
  void find(const Node& node, const float* importance, int sweeps);

  // Entry i of D, with a margin for the rounding of single precision.
  double operator[](int i) const { return diagonal_[i] * kRoundingFactor; }

 private:
  static constexpr int kRank = tuning::kScaleRank;
  static constexpr double kRoundingFactor = 1.001;

  void copy_matrix(const Node& node);
  void estimate(const Node& node, const float* importance, int sweeps);
  void multiply(const float* vectors, float* products) const;
  void advance(const float* importance, const float* current, const float* products, float* previous);
  bool enlarge_until_proved();
  bool has_cholesky_factor();

  int count_ = 0;         // of columns
  int width_ = 0;         // of each padded row below
  Buffer<float> matrix_;  // H
  Buffer<float> factor_;
  Buffer<float> vectors_;     // three sets of the v_i, each with a row for each of their kRank coordinates
  Buffer<float> directions_;  // by column of the design: where the last call left its vector
  alignas(kCacheLineBytes) float diagonal_[kMostInverseColumns];
};

}  // namespace leapfit::search
