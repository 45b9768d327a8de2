#include "search/remainder.hpp"

#include <algorithm>

#include "qr/reflect.hpp"
#include "search/bounds.hpp"

namespace leapfit::search {
namespace {

// Covers the rounding in a Gram matrix of unit vectors, and in eliminating up to `count` of them.
double diagonal_shift(Index count) { return 4 * kEpsilon * static_cast<double>(count + 8); }

}  // namespace

Remainder::Remainder(const Candidates& candidates, const Terms& fixed, Terms terms,
                     std::function<bool()> stopping)
    : free(std::move(terms)), candidates_(candidates), stopping_(std::move(stopping)) {
  const Indices taken = candidates.columns_of(fixed);
  free_rows_ = candidates.most_columns - length(taken);
  for (Index before = -1; before != length(free);) {
    candidates.remove_orphans(fixed, free);
    before = length(free), columns = candidates.columns_of(free);
    unit = candidates.project(taken, columns);
    lengths = unit.colwise().norm();
    for (Index j = 0; j < length(columns); ++j) {
      if (lengths[j] > candidates.noise[columns[j]] && lengths[j] > 0) continue;
      free.erase(std::remove(free.begin(), free.end(), candidates.term_of(columns[j])), free.end());
    }
  }
  lengths = lengths.cwiseMax(1e-100);  // the response may have nothing left
  unit *= lengths.cwiseInverse().asDiagonal();
}

void Remainder::analyse(Index enough, bool invert) {
  const Index m = length(columns), rows = unit.rows();
  wide = m > std::min(free_rows_, rows);
  Matrix triangle = unit;
  for (Index j = 0; j < m && rank < rows; ++j) {
    if (wide && rank > enough) return;
    if (j % 16 == 15) check();
    if (triangle.col(j).tail(rows - rank).norm() * lengths[j] <=
        std::min(kRoundingRemainder, 4 * candidates_.noise[columns[j]])) {
      if (dependent < 0) dependent = j;
    } else {
      reflect_first_column(triangle.bottomRightCorner(rows - rank++, m + 1 - j));
    }
  }
  floor = triangle.col(m).tail(rows - rank).norm() * lengths[m];
  wide &= rank >= free_rows_;
  if (rank < m || !invert || m > Prices::kMostColumns) return;

  // Solving column by column leaves a small right residual, so the error is small in every combination of
  // rows.
  constexpr Index kChunk = 64;
  inverse.setIdentity(m, m);
  for (Index j = 0; j < m; j += kChunk) {
    const Index end = std::min(j + kChunk, m);
    triangle.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        inverse.block(0, j, end, end - j));
  }
  effects_ = triangle.col(m).head(m);
  Vector inflation = inverse.rowwise().squaredNorm();  // each column's variance inflation factor
  const Vector noise = candidates_.noise(columns).cwiseQuotient(lengths.head(m));
  const bool aliased = !((noise.transpose() * inverse.cwiseAbs()).maxCoeff() < 1);
  if (!aliased && inflation.sum() * diagonal_shift(m) < 0.1) return;

  inverse.resize(0, 0);
  if (aliased) inflation.array() *= noise.array().square();
  Index worst = 0;
  const double most = inflation.maxCoeff(&worst);
  if (aliased || !(most < 1e4 * inflation.minCoeff())) dependent = worst;
}

void Remainder::fill(Node& node, int most_added) const {
  const Index m = length(columns);
  node.start(candidates_, columns, inverse.size() > 0);
  node.unit = lengths[m];
  node.shift =
      diagonal_shift(node.two_sided ? m : std::min<Index>(m, 4 * most_added * (1 + 3 * candidates_.grouped)));
  write_gram(unit.leftCols(m), unit.col(m), -node.shift, node, node.below);
  node.below.rss = unit.col(m).squaredNorm() - node.shift;
  node.above.rss = std::pow(floor / node.unit, 2);
  if (!node.two_sided) return;
  // Reversed, the rows of the inverse end in zeros as the columns of R do.
  write_gram(inverse.transpose().colwise().reverse(), effects_.reverse(), node.shift, node, node.above);
  node.above.rss -= node.shift;
  node.margin = 4 * kEpsilon * inverse.norm();
}

void Remainder::write_gram(const MatrixIn& vectors, const VectorIn& response, double shift, const Node& node,
                           Side& side) const {
  constexpr Index kChunk = 96;
  const Index m = vectors.cols();
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> gram(side.matrix, m, m, Eigen::OuterStride<>(node.stride));
  std::vector<Index> heights;  // of each chunk of columns, without trailing zeros
  for (Index j = 0; j < m; ++j) {
    if (j % kChunk == 0) heights.push_back(0);
    heights.back() = std::max(heights.back(), height_of(vectors.col(j)));
  }
  for (Index j = 0; j < m; j += kChunk) {
    if (j > 0) check();
    for (Index i = j; i < m; i += kChunk) {
      const Index height = std::min(heights[i / kChunk], heights[j / kChunk]);
      auto block = gram.block(i, j, std::min(kChunk, m - i), std::min(kChunk, m - j));
      block.noalias() =
          vectors.block(0, i, height, block.rows()).transpose() * vectors.block(0, j, height, block.cols());
      if (i > j) gram.block(j, i, block.cols(), block.rows()) = block.transpose();
    }
  }
  gram.diagonal() *= 1 + shift;
  Eigen::Map<Vector>(side.diagonal, m) = gram.diagonal();
  Eigen::Map<Vector>(side.products, m).noalias() = vectors.transpose() * response;
}

}  // namespace leapfit::search
