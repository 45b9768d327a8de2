#include "search/basis.hpp"

#include <algorithm>
#include <numeric>

#include "qr/reflect.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

constexpr Index kColumnsPerPoll = 16;
// The shift of H's diagonal may amount to this share of its least eigenvalue.
constexpr double kLargestShiftShare = 0.1;

// Dependencies that involve more columns than this, for each column, are those of a matrix of low rank. They
// leave no blocks to bound.
constexpr Index kMostSupportPerColumn = 2;

// A Householder QR that takes the columns in order, and passes over those that add nothing.
class Triangulation {
 public:
  Triangulation(const ProjectedProblem& problem, const Indices& columns, bool isolate)
      : problem_(problem), columns_(columns), isolate_(isolate), work_(problem.with_ridge_rows(columns)) {}

  bool finished() const { return next_ == length(columns_) || rank() == work_.rows(); }
  bool took_every_column() const { return next_ == length(columns_); }
  Index rank() const { return length(basis.sources); }

  void take_next_column() {
    const Index column = columns_[next_];
    const double remainder = work_.col(next_).tail(work_.rows() - rank()).norm();
    least_remainder = std::min(least_remainder, remainder);
    if (isolate_ && remainder < tuning::kNearDependence) {
      isolate(column, remainder);
    } else if (remainder <= rounding_of(column, problem_.noise[column])) {
      if (!basis.culprit) basis.culprit = column;
    } else {
      add_basis_vector(column, problem_.noise[column], problem_.most_noise[column]);
    }
    ++next_;
  }

  double least_norm() const { return work_.rightCols<1>().tail(work_.rows() - rank()).norm(); }

  // Fills in the basis' inverse if it can be trusted, and otherwise looks for a culprit.
  void invert(const StopToken& stop);

  Basis basis;
  double least_remainder = 1;
  double largest_isolated_remainder = 0;
  Index total_support = 0;  // how many basis vectors the dependencies involve, summed over them

 private:
  // A dependency is taken as exact if its remainder is both aliased and an error of the arithmetic.
  double rounding_of(Index column, double noise) const { return std::min(problem_.rounding[column], noise); }
  auto triangle() const { return work_.topLeftCorner(rank(), rank()); }

  // The basis vectors gather as a triangle at the left.
  void add_basis_vector(Index column, double noise, double most_noise) {
    reflect_first_column(work_.bottomRightCorner(work_.rows() - rank(), work_.cols() - next_));
    if (rank() < next_) work_.col(rank()) = work_.col(next_);
    basis.sources.push_back(column);
    noises_[rank() - 1] = noise;
    most_noises_[rank() - 1] = most_noise;
  }

  void isolate(Index column, double remainder);
  Vector solve_on(const Indices& support) const;

  const ProjectedProblem& problem_;
  const Indices columns_;
  const bool isolate_;
  Matrix work_;
  Index next_ = 0;
  Vector noises_ = Vector(length(columns_));  // by basis vector
  Vector most_noises_ = Vector(length(columns_));
};

// The least-squares coefficients of the next column on some basis vectors, with 0 for the others.
Vector Triangulation::solve_on(const Indices& support) const {
  const Index count = length(support);
  Matrix block(rank(), count + 1);
  block << triangle()(Eigen::placeholders::all, support), work_.col(next_).head(rank());
  for (Index j = 0; j < count; ++j) reflect_first_column(block.bottomRightCorner(rank() - j, count + 1 - j));
  const Vector solved =
      block.topLeftCorner(count, count).triangularView<Eigen::Upper>().solve(block.col(count).head(count));
  Vector coef = Vector::Zero(rank());
  coef(support) = solved;
  return coef;
}

void Triangulation::isolate(Index column, double remainder) {
  auto vector = work_.col(next_);
  const Vector dense = triangle().triangularView<Eigen::Upper>().solve(vector.head(rank()));
  // The remainder leaks into every coefficient, at about its own size. True ones are near 1.
  const double least_true = std::sqrt(std::max(remainder, kEpsilon));
  Indices support;
  for (Index i = 0; i < rank(); ++i) {
    if (std::abs(dense[i]) > least_true) support.push_back(i);
  }
  total_support += length(support);
  const Vector sparse = solve_on(support);
  const double noise = problem_.noise[column] + sparse.cwiseAbs().dot(noises_.head(rank()));
  const double most_noise = problem_.most_noise[column] + sparse.cwiseAbs().dot(most_noises_.head(rank()));
  vector.head(rank()).noalias() -= triangle() * sparse;
  const double sparse_remainder = vector.norm();

  Dependency& dependency = basis.dependencies.emplace_back(
      Dependency{column, Vector::Zero(length(columns_)), noise, most_noise, rounding_of(column, noise)});
  if (remainder <= dependency.rounding) {
    dependency.coef.head(rank()) = sparse_remainder <= dependency.rounding ? sparse : dense;
    return;
  }
  dependency.coef.head(rank()) = sparse;
  dependency.coef[rank()] = sparse_remainder;
  largest_isolated_remainder = std::max(largest_isolated_remainder, sparse_remainder);
  vector /= sparse_remainder;
  add_basis_vector(column, 0, 0);
}

void Triangulation::invert(const StopToken& stop) {
  // Solving column by column leaves a small right residual, so the error is small in every combination of
  // rows.
  constexpr Index kChunk = 64;
  const Index count = rank();
  Matrix inverse = Matrix::Identity(count, count);
  for (Index j = 0; j < count; j += kChunk) {
    const Index end = std::min(j + kChunk, count);
    work_.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        inverse.block(0, j, end, end - j));
  }

  Vector inflation = inverse.rowwise().squaredNorm();  // each vector's variance inflation factor
  const auto noises = most_noises_.head(count);
  const bool aliased = !((noises.transpose() * inverse.cwiseAbs()).maxCoeff() < 1);
  if (aliased || !(inflation.sum() * diagonal_shift(count) < kLargestShiftShare)) {
    if (aliased) inflation.array() *= noises.array().square();
    Index worst = 0;
    const double most = inflation.maxCoeff(&worst);
    if (aliased || !(most < tuning::kOutstandingInflation * inflation.minCoeff())) {
      basis.culprit = basis.sources[worst];
    }
    return;
  }
  // Where small remainders are the rule, as in spectra, isolating some of them gains nothing.
  if (std::sqrt(inflation.maxCoeff()) * largest_isolated_remainder * tuning::kDependencySeparation > 1)
    return;

  basis.coef = inverse * work_.rightCols<1>().head(count);
  basis.margin = rounding_error(inverse.norm());
  basis.inverse_gram.resize(count, count);
  // Reversed, the rows of the inverse end in zeros as the columns of R do.
  write_gram(inverse.transpose().colwise().reverse(), basis.inverse_gram, stop);
  basis.inverse_gram.diagonal() *= 1 + diagonal_shift(count);
}

// The basis with every dependency isolated. It has no inverse if that fails.
Basis isolated_basis(const ProjectedProblem& problem, const StopToken& stop) {
  Triangulation qr(problem, problem.every_column(), true);
  for (Index step = 1; !qr.finished(); ++step) {
    if (step % kColumnsPerPoll == 0) stop.throw_if_requested();
    qr.take_next_column();
    if (qr.total_support > kMostSupportPerColumn * problem.count()) return {};
  }
  if (!qr.took_every_column()) return {};
  qr.basis.rank = qr.rank();
  qr.basis.least_norm = qr.least_norm();
  qr.invert(stop);
  return std::move(qr.basis);
}

}  // namespace

Basis find_basis(const ProjectedProblem& problem, Index enough, bool invert, const StopToken& stop) {
  // With a ridge the rank is known, and the floor alone does not repay a QR.
  if (problem.has_ridge() && (!invert || problem.count() > kMostInverseColumns)) {
    Basis basis;
    basis.rank = problem.count();
    return basis;
  }
  const bool crowded = problem.count() > problem.free_rows;
  Triangulation qr(problem, problem.every_column(), false);
  for (Index step = 1; !qr.finished() && !(crowded && qr.rank() > enough); ++step) {
    if (step % kColumnsPerPoll == 0) stop.throw_if_requested();
    qr.take_next_column();
  }
  Basis& plain = qr.basis;
  plain.rank = qr.rank();
  plain.wide = crowded && (!qr.took_every_column() || qr.rank() >= problem.free_rows);
  if (plain.wide) return std::move(plain);
  plain.least_norm = qr.least_norm();
  if (!invert || problem.count() == 0 || problem.count() > kMostInverseColumns) return std::move(plain);

  if (qr.least_remainder < tuning::kNearDependence) {
    Basis isolated = isolated_basis(problem, stop);
    if (isolated.has_inverse()) return isolated;
  }
  if (qr.rank() == problem.count()) qr.invert(stop);
  return std::move(plain);
}

std::vector<Vector> exact_dependencies(const ProjectedProblem& problem, const Indices& columns) {
  Triangulation qr(problem, columns, true);
  while (!qr.finished() && qr.rank() < problem.free_rows) qr.take_next_column();

  // By basis vector: whether it is the remainder of a dependency, not a column.
  std::vector<bool> is_remainder(qr.rank());
  std::vector<Vector> found;
  for (const Dependency& dependency : qr.basis.dependencies) {
    Vector null = Vector::Zero(problem.count());
    null[dependency.column] = -1;
    double remainder = 0;
    for (Index i = 0; i < qr.rank(); ++i) {
      if (qr.basis.sources[i] == dependency.column) is_remainder[i] = true;
      if (is_remainder[i]) {
        remainder += std::abs(dependency.coef[i]);
      } else {
        null[qr.basis.sources[i]] = dependency.coef[i];
      }
    }
    if (remainder <= dependency.noise) found.push_back(std::move(null));
  }
  return found;
}

void write_gram(const MatrixIn& vectors, MatrixOut gram, const StopToken& stop) {
  constexpr Index kChunk = 96;
  const Index count = vectors.cols();
  Indices heights;  // of each chunk of columns, without trailing zeros
  for (Index j = 0; j < count; ++j) {
    if (j % kChunk == 0) heights.push_back(0);
    heights.back() = std::max(heights.back(), height_of(vectors.col(j)));
  }
  for (Index j = 0; j < count; j += kChunk) {
    if (j > 0) stop.throw_if_requested();
    for (Index i = j; i < count; i += kChunk) {
      const Index height = std::min(heights[i / kChunk], heights[j / kChunk]);
      auto block = gram.block(i, j, std::min(kChunk, count - i), std::min(kChunk, count - j));
      block.noalias() =
          vectors.block(0, i, height, block.rows()).transpose() * vectors.block(0, j, height, block.cols());
      if (i > j) gram.block(j, i, block.cols(), block.rows()) = block.transpose();
    }
  }
}

}  // namespace leapfit::search
