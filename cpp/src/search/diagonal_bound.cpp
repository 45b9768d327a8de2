#include "search/diagonal_bound.hpp"

#include <algorithm>
#include <random>

namespace leapfit::search {
namespace {

constexpr int kFloatLanes = Floats::kCount;
constexpr float kTinySquare = 1e-30f;      // starts each sum of squares, so that none is zero
constexpr float kLeastPivotShare = 1e-4f;  // of its diagonal entry: a smaller pivot may be rounding error

}  // namespace

// The directions start with entries from -1 to 1 that are the same on every platform.
DiagonalBound::DiagonalBound(Index columns) : directions_(columns * kRank) {
  constexpr int kStepsPerUnit = 512;
  std::minstd_rand random;
  for (float& entry : directions_)
    entry = static_cast<float>(random() % (2 * kStepsPerUnit)) / kStepsPerUnit - 1;
}

void DiagonalBound::find(const Node& node, const float* importance, int sweeps) {
  copy_matrix(node);
  estimate(node, importance, sweeps);
  if (enlarge_until_proved()) return;
  // Only a NaN gets here. By Cauchy-Schwarz, m times its diagonal is above any positive definite matrix.
  for (int i = 0; i < count_; ++i) diagonal_[i] = static_cast<float>(count_ * node.inverse_gram.diagonal[i]);
}

void DiagonalBound::copy_matrix(const Node& node) {
  const int m = node.count;
  const int width = padded<float>(m);
  count_ = m;
  width_ = width;
  matrix_.resize(Index{m} * width);
  for (int i = 0; i < m; ++i) {
    const double* h = node.row(node.inverse_gram, i);
    float* out = &matrix_[i * width];
    for (int j = 0; j < width; ++j) out[j] = j < m ? static_cast<float>(h[j]) : 0;
  }
}

// The power iteration. It starts from the directions that the last call left, which suit a similar node.
void DiagonalBound::estimate(const Node& node, const float* importance, int sweeps) {
  vectors_.assign(3 * kRank * width_, 0);
  float* current = vectors_.data();
  float* previous = current + kRank * width_;
  float* const products = previous + kRank * width_;
  for (int i = 0; i < count_; ++i) {
    const float norm = std::sqrt(importance[i]);
    for (int r = 0; r < kRank; ++r) current[r * width_ + i] = directions_[node.column(i) * kRank + r] * norm;
  }
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    multiply(current, products);
    advance(importance, current, products, previous);
    std::swap(current, previous);
  }
  for (int i = 0; i < count_; ++i) {
    const float inverse = std::sqrt(diagonal_[i] / importance[i]);
    for (int r = 0; r < kRank; ++r)
      directions_[node.column(i) * kRank + r] = current[r * width_ + i] * inverse;
  }
}

// Product i is the sum of H_ij v_j.
void DiagonalBound::multiply(const float* vectors, float* products) const {
  constexpr int kStripVectors = kFloatLanes >= 16 ? 3 : 1;  // kRank sums of each must fit in the registers
  const int m = count_;
  const int width = width_;
  const float* const matrix = matrix_.data();
  for_each_strip<float, kStripVectors>(m, [&](int first, auto strip) {
    Floats sums[kRank][strip];
    for (auto& row : sums) std::fill_n(row, int{strip}, 0.0f);
    for (int i = 0; i < m; ++i) {
      for (int v = 0; v < strip; ++v) {
        const Floats h = load(matrix + i * width + first + v * kFloatLanes);
        for (int r = 0; r < kRank; ++r) sums[r][v] = add_product(sums[r][v], h, vectors[r * width + i]);
      }
    }
    for (int r = 0; r < kRank; ++r) {
      for (int v = 0; v < strip; ++v) store(products + r * width + first + v * kFloatLanes, sums[r][v]);
    }
  });
}

// Estimates D from the products, and writes the next vectors over the previous ones.
void DiagonalBound::advance(const float* importance, const float* current, const float* products,
                            float* previous) {
  const int width = width_;
  for (int j = 0; j < width; j += kFloatLanes) {
    Floats product_square = kTinySquare;
    Floats current_square = kTinySquare;
    for (int r = 0; r < kRank; ++r) {
      const int at = r * width + j;
      product_square = add_product(product_square, load(products + at), load(products + at));
      current_square = add_product(current_square, load(current + at), load(current + at));
    }
    const Floats diagonal = sqrt(product_square / current_square);
    store(diagonal_ + j, diagonal);

    Floats next[kRank];
    Floats next_square = kTinySquare;
    for (int r = 0; r < kRank; ++r) {
      const int at = r * width + j;
      const Floats history =
          load(current + at) * tuning::kScaleShift + load(previous + at) * tuning::kScaleMomentum;
      next[r] = less_product(load(products + at), diagonal, history);
      next_square = add_product(next_square, next[r], next[r]);
    }
    // The squared length goes halfway to importance / D_i. Going all the way makes it oscillate.
    const Floats wanted_square = sqrt(current_square * load(importance + j) / diagonal);
    const Floats scale = sqrt(wanted_square / next_square);
    for (int r = 0; r < kRank; ++r) store(previous + r * width + j, next[r] * scale);
  }
}

bool DiagonalBound::enlarge_until_proved() {
  using namespace tuning;
  for (int i = 0; i < count_; ++i) diagonal_[i] = std::max(diagonal_[i], matrix_[i * width_ + i]);
  for (float growth = kFirstScaleGrowth; growth < kMostScaleGrowth; growth *= kScaleGrowthFactor) {
    for (int i = 0; i < count_; ++i) diagonal_[i] *= 1 + growth;
    if (has_cholesky_factor()) return true;
  }
  return false;
}

// Eliminates the columns of D - H from the last to the first. `factor_` holds the rows with their signs
// reversed. A NaN fails the test of a pivot.
bool DiagonalBound::has_cholesky_factor() {
  const int m = count_;
  const int width = width_;
  factor_.resize(Index{m + 1} * width);
  float inverse_pivots[kMostInverseColumns];
  for (int k = m - 1; k >= 0; --k) {
    float* const row = &factor_[k * width];
    const float* const later_rows = row + width;
    const auto multiple = [&](int i) { return later_rows[i * width + k] * inverse_pivots[k + 1 + i]; };
    combine_rows(later_rows, width, m - 1 - k, k + 1, multiple, row);
    for (int j = 0; j <= k; j += kFloatLanes) store(row + j, load(row + j) + load(&matrix_[k * width + j]));
    const float pivot = diagonal_[k] - row[k];
    if (!(pivot > kLeastPivotShare * diagonal_[k])) return false;
    inverse_pivots[k] = 1 / pivot;
  }
  return true;
}

}  // namespace leapfit::search
