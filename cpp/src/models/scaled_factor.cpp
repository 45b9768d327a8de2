#include "models/scaled_factor.hpp"

#include "block.hpp"
#include "leapfit/factor_algebra.hpp"

namespace leapfit {

ScaledFactor::ScaledFactor(const Factor& source, const VectorIn& tolerance, double ridge)
    : factor(source),
      shift(source.shift),
      scale(shift.size()),
      norms(shift.size()),
      centred_norms(shift.size()),
      noise(source.design()),
      root_ridge_(std::sqrt(ridge)) {
  for (Index j = 0; j < scale.size(); ++j) {
    const ColumnScale scaling(unshifted_norm(factor, j));
    scale[j] = scaling.multiplier;
    norms[j] = (factor.r.col(j) * scale[j]).norm();
    centred_norms[j] = j < factor.intercept ? 0 : centred_norm(factor, j) * scale[j];
    if (j < design()) noise[j] = scaling.noise(tolerance[j]);
  }
}

ScaledFactor::ScaledFactor(const Problem& problem, const Factor& response, const VectorIn& tolerance,
                           double ridge, int threads)
    : factor(response),
      shift(Vector::Zero(problem.table.cols())),
      scale(shift.size()),
      norms(shift.size()),
      centred_norms(shift.size()),
      noise(problem.design()),
      problem_(&problem),
      root_weights_(Vector::NullaryExpr(rows(), [&](Index row) { return std::sqrt(problem.weight(row)); })),
      root_ridge_(std::sqrt(ridge)) {
  if (problem.intercept) {
    // A first shift by one of the rows leaves a constant column exactly 0.
    Index heaviest = 0;
    root_weights_.maxCoeff(&heaviest);
    Matrix row(1, shift.size());
    problem.table.load(heaviest, shift.data(), row);
    shift.tail(shift.size() - 1) = row.rightCols(shift.size() - 1).transpose();
  }
  for_each_strip(shift.size(), threads,
                 [&](Index first, MatrixOut strip) { measure_rows(first, strip, tolerance); });
}

// Moves the shift of each column of the strip to its mean, and finds its norms.
void ScaledFactor::measure_rows(Index first, MatrixOut strip, const VectorIn& tolerance) {
  load_rows(first, strip);
  const double ones_norm = safe_norm(root_weights_);
  const Vector unit_ones = root_weights_ / ones_norm;
  for (Index j = first; j < first + strip.cols(); ++j) {
    const auto column = strip.col(j - first);
    const double mean = factor.intercept && j > 0 ? unit_ones.dot(column) : 0;
    const double norm = safe_norm(column - mean * unit_ones);
    shift[j] += mean / ones_norm;
    const ColumnScale scaling(std::hypot(norm, shift[j] * ones_norm));
    if (!std::isfinite(scaling.norm)) throw BadValue();
    scale[j] = scaling.multiplier;
    norms[j] = norm * scale[j];
    centred_norms[j] = j < factor.intercept ? 0 : norms[j];
    if (j < design()) noise[j] = scaling.noise(tolerance[j]);
  }
}

void ScaledFactor::load_rows(Index first, MatrixOut block) const {
  const Table& whole = problem_->table;
  const auto columns = whole.columns.begin() + first;
  const Table part{whole.rows, {columns, columns + block.cols()}, whole.order, whole.offset};
  for (Index row = 0; row < rows(); row += kBlockRows) {
    part.load(row, &shift[first], block.middleRows(row, std::min(kBlockRows, rows() - row)));
  }
  if (problem_->weights) block.array().colwise() *= root_weights_.array();
}

void ScaledFactor::load(Index first, MatrixOut block) const {
  if (problem_) load_rows(first, block);
  for (Index j = 0; j < block.cols(); ++j) {
    if (!problem_) {
      block.col(j) = factor.r.col(first + j) * scale[first + j];
    } else if (scale[first + j] != 1) {
      block.col(j) *= scale[first + j];
    }
  }
}

void ScaledFactor::for_each_strip(Index count, int threads,
                                  const std::function<void(Index, MatrixOut)>& visit) const {
  // A strip fits the cache if it can, and spans whole cache lines of a matrix in C order.
  constexpr Index kStripEntries = 1 << 15;
  constexpr Index kLineColumns = 16;
  constexpr double kFlopsPerEntry = 10;
  const Index width = std::max<Index>(kStripEntries / rows() / kLineColumns, 1) * kLineColumns;
  threads = threads_for(kFlopsPerEntry * static_cast<double>(rows() * count), threads);
  parallel_for((count + width - 1) / width, threads, [&] {
    return [&, strip = Matrix(rows(), width)](Index i) mutable {
      visit(i * width, strip.leftCols(std::min(width, count - i * width)));
    };
  });
}

}  // namespace leapfit
