// Scores are summed as rows of X, at O(p) each. Only the root of the sums is multiplied by R^-1.
#include "leapfit/sandwich.hpp"

#include "block.hpp"
#include "influence/gram_root.hpp"

namespace leapfit {
namespace {

constexpr Index kLeastWindowsPerFactor = 4096;
constexpr Index kWindowsPerColumn = 8;  // so that merging factors costs far less than making them

Matrix stacked_rows(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

// Row k of `out` becomes the score of row first + k in the columns of X, or 0 if there is no such row.
void load_scores(const Table& design, const Inverse& inverse, const VectorIn& row_scale, Index first,
                 Matrix& out) {
  out.setZero();
  const Index end = std::min(first + out.rows(), design.rows);
  for (Index row = std::max<Index>(first, 0); row < end; row += kBlockRows) {
    auto rows = out.middleRows(row - first, std::min(kBlockRows, end - row));
    design.load(row, inverse.shift.data(), rows);
    rows.array().colwise() *= row_scale.segment(row, rows.rows()).array();
  }
}

}  // namespace

Matrix row_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale, int threads) {
  const Vector weights = row_scale.cwiseAbs2();
  const Factor factor = factor_of_columns(design, inverse.intercept, weights.data(), threads);
  Matrix root(factor.r.rows(), design.cols());
  for (Index j = 0; j < design.cols(); ++j) root.col(j) = factor.shifted(j, inverse.shift[j]);
  return root * inverse.matrix;
}

Matrix cluster_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale,
                          const Clusters& clusters, int threads) {
  // Where two clusterings cross, most rows are alone in their cell. A sum for each would be a dense copy of
  // X, so they share row 0 of the sums, which is not used, and count as rows instead.
  Indices place(clusters.count, 0);
  for (Index i = 0; i < design.rows; ++i) ++place[clusters.of_row[i]];
  const bool some_are_alone = std::find(place.begin(), place.end(), 1) != place.end();
  Index summed = 0;
  for (Index& size_then_place : place) size_then_place = size_then_place > 1 ? ++summed : 0;

  Matrix sums = Matrix::Zero(design.cols(), summed + 1);
  for_each_block(design, inverse.shift.data(), 0, 1, [&] {
    return [&](Index first, const Block::View& rows) {
      for (Index i = 0; i < rows.rows(); ++i) {
        double* const sum = sums.col(place[clusters.of_row[first + i]]).data();
        const double scale = row_scale[first + i];
        for (Index j = 0; j < rows.cols(); ++j) sum[j] += scale * rows(i, j);
      }
    };
  });
  const Matrix root = gram_root(Matrix(sums.rightCols(summed).transpose()), threads) * inverse.matrix;
  if (!some_are_alone) return root;

  Vector alone(design.rows);
  for (Index i = 0; i < design.rows; ++i) alone[i] = place[clusters.of_row[i]] == 0 ? row_scale[i] : 0;
  return gram_root(stacked_rows(root, row_score_root(design, inverse, alone, threads)), threads);
}

Matrix window_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale, Index lags,
                         int threads) {
  const Index p = design.cols();
  const Index windows = design.rows + lags;
  const Index step = std::max(kLeastWindowsPerFactor, kWindowsPerColumn * p);
  Matrix root(0, p);
  Matrix sums;
  Matrix leaving;
  Vector running = Vector::Zero(p);
  for (Index first = 0; first < windows; first += step) {
    sums.resize(std::min(step, windows - first), p);
    leaving.resizeLike(sums);
    load_scores(design, inverse, row_scale, first, sums);
    load_scores(design, inverse, row_scale, first - lags - 1, leaving);
    for (Index j = 0; j < p; ++j) {
      double sum = running[j];
      for (Index i = 0; i < sums.rows(); ++i) {
        sum += sums(i, j) - leaving(i, j);
        sums(i, j) = sum;
      }
      running[j] = sum;
    }
    root = gram_root(stacked_rows(root, gram_root(sums, threads)), threads);
  }
  return root * inverse.matrix;
}

Matrix orthonormal_basis(const Factor& factor, const Indices& columns, const Solution& solution) {
  Matrix chosen(factor.r.rows(), length(columns));
  for (Index j = 0; j < chosen.cols(); ++j) chosen.col(j) = factor.shifted(columns[j], solution.shift[j]);
  return chosen * solution.inverse;
}

}  // namespace leapfit
