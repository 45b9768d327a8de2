#include "leapfit/solve.hpp"

#include <numeric>

#include "pages.hpp"
#include "qr/reflect.hpp"
#include "qr/solver.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

constexpr Index kMostUnblocked = 24;  // below this, the blocked solver's set-up costs more than it saves
constexpr Index kColumnsPerInversion = 96;  // whose part of the inverse is found in one blocked solve

// Solves the leading triangle of `r` for each column of `sides`, in place.
void back_substitute(const Matrix& r, MatrixOut sides) {
  const Index order = sides.rows();
  if (order > kMostUnblocked) {
    r.topLeftCorner(order, order).triangularView<Eigen::Upper>().solveInPlace(sides);
    return;
  }
  for (Index i = order - 1; i >= 0; --i) {
    for (Index j = 0; j < sides.cols(); ++j) {
      if (sides(i, j) == 0) continue;
      const double x = sides(i, j) / r(i, i);
      sides(i, j) = x;
      for (Index k = 0; k < i; ++k) sides(k, j) -= x * r(k, i);
    }
  }
}

// Finds the upper part of columns `first` up to `end` of the inverse of the leading triangle of `r`.
void invert(const Matrix& r, Index first, Index end, Matrix& inverse) {
  if (end > kMostUnblocked) {
    auto chunk = inverse.block(0, first, end, end - first);
    chunk.setZero();
    chunk.bottomRows(end - first).setIdentity();
    back_substitute(r, chunk);
    return;
  }
  for (Index j = first; j < end; ++j) inverse(j, j) = 1 / r(j, j);
  for (Index i = end - 2; i >= 0; --i) {  // row by row, since the columns do not wait on each other
    for (Index j = std::max(first, i + 1); j < end; ++j) {
      double sum = 0;
      for (Index k = j; k > i; --k) sum -= r(i, k) * inverse(k, j);
      inverse(i, j) = sum * inverse(i, i);
    }
  }
}

// Copies a column of the factor to `out` with another shift, and returns its squared length with no shift.
// Only the top `shifted_rows` of the intercept's column are not 0, so a shift moves few entries.
double copy_with_shift(const Factor& factor, Index column, double shift, Index shifted_rows, double* out) {
  const Index rows = factor.r.rows();
  const double* const values = factor.r.col(column).data();
  const double* const ones = factor.r.col(0).data();
  const double old_shift = factor.shift[column];
  double square = 0;
  for (Index i = 0; i < shifted_rows; ++i) {
    const double unshifted = values[i] + old_shift * ones[i];
    out[i] = values[i] + (old_shift - shift) * ones[i];
    square += unshifted * unshifted;
  }
  if (rows > kMostUnblocked) {
    Eigen::Map<Vector> rest(out + shifted_rows, rows - shifted_rows);
    rest = factor.r.col(column).tail(rest.size());
    return square + rest.squaredNorm();
  }
  for (Index i = shifted_rows; i < rows; ++i) {
    out[i] = values[i];
    square += values[i] * values[i];
  }
  return square;
}

}  // namespace

void Solver::operator()(const Factor& factor, const Indices& columns, const VectorIn& tolerance,
                        Solution& solution) {
  const Index count = length(columns);
  const bool intercept = factor.intercept && count > 0 && columns[0] == 0;
  load_columns(factor, columns, intercept, solution.shift);
  noise_.resize(count);
  for (Index j = 0; j < count; ++j) noise_[j] = scales_[j].noise(tolerance[columns[j]]);
  apply_rank_rule(std::min({count, factor.r.rows(), factor.nobs}), solution.kept);
  write_inverse(solution);
  write_effects(factor.nobs, intercept, solution);
  write_coefficients(solution);
  if (intercept && solution.rank() > 0) unshift_intercept(solution);
}

// A fit without the intercept cannot absorb a shift, so its columns lose theirs.
void Solver::load_columns(const Factor& factor, const Indices& columns, bool intercept, Vector& shift) {
  const Index count = length(columns);
  const Index width = count + factor.responses;
  const Index shifted_rows = std::min(height_of(factor.r.col(0)), factor.r.rows());
  resize_in_huge_pages(work_, factor.r.rows(), width);
  scales_.resize(width);
  shift.resize(width);
  for (Index j = 0; j < width; ++j) {
    const Index column = j < count ? columns[j] : factor.design() + j - count;
    shift[j] = intercept ? factor.shift[column] : 0;
    const double norm =
        std::sqrt(copy_with_shift(factor, column, shift[j], shifted_rows, work_.col(j).data()));
    scales_[j] = ColumnScale(is_moderate(norm) ? norm : unshifted_norm(factor, column));
    if (scales_[j].multiplier != 1) work_.col(j) *= scales_[j].multiplier;
  }
}

// The kept columns gather as a triangle at the left of `work_`. Column j of its inverse combines them into
// the remainder of column j at length 1, so the test needs no other solve.
void Solver::apply_rank_rule(Index most_rank, Indices& kept) {
  const auto passes = [&](Index j) {
    const double noise = combined_noise(inverse_.col(j).head(j + 1), [&](Index k) { return noise_[k]; });
    return !is_aliased(1, noise);
  };
  kept.resize(design());
  std::iota(kept.begin(), kept.end(), 0);
  resize_in_huge_pages(inverse_, most_rank, most_rank);
  Index rank = 0;
  while (rank < std::min(most_rank, length(kept))) {
    const Index end = extend_triangle(rank, std::min(most_rank, rank + kColumnsPerInversion), kept);
    invert(work_, rank, end, inverse_);
    while (rank < end && passes(rank)) ++rank;
    if (rank < end) discard(rank, kept);
  }
  kept.resize(rank);
}

// Reflects the columns from `first` on into the triangle, and returns its new order. On the way it discards
// those that their own noise makes aliased, which the noise of earlier columns could only confirm.
Index Solver::extend_triangle(Index first, Index most_columns, Indices& kept) {
  Index end = first;
  while (end < std::min(most_columns, length(kept))) {
    const auto rest = work_.col(end).tail(work_.rows() - end);
    const bool is_reduced = height_of(rest) == 1;
    const double remainder = is_reduced ? std::abs(rest[0]) : rest.norm();
    if (is_aliased(remainder, noise_[end])) {
      discard(end, kept);
      continue;
    }
    if (!is_reduced) reflect_first_column(work_.bottomRightCorner(rest.size(), work_.cols() - end));
    ++end;
  }
  return end;
}

// Moves the later design columns one place to the left. The responses stay where they are.
void Solver::discard(Index position, Indices& kept) {
  const Index end = length(kept);
  std::copy(work_.col(position + 1).data(), work_.col(end).data(), work_.col(position).data());
  std::copy(noise_.data() + position + 1, noise_.data() + end, noise_.data() + position);
  kept.erase(kept.begin() + position);
}

// Fills `inverse`, `unit_std_err` and `independence`.
void Solver::write_inverse(Solution& solution) const {
  const Indices& kept = solution.kept;
  resize_in_huge_pages(solution.inverse, design(), solution.rank()).setZero();
  solution.independence.setZero(design());
  solution.unit_std_err.setZero(design());
  for (Index k = 0; k < solution.rank(); ++k) {
    solution.independence[kept[k]] = std::abs(work_(k, k)) / scales_[kept[k]].norm;
    for (Index i = 0; i <= k; ++i) {
      const double entry = inverse_(i, k) * scales_[kept[i]].multiplier;
      solution.inverse(kept[i], k) = entry;
      solution.unit_std_err[kept[i]] += entry * entry;
    }
  }
  for (const Index j : kept) {
    const double norm = std::sqrt(solution.unit_std_err[j]);
    solution.unit_std_err[j] = is_moderate(norm) ? norm : safe_norm(solution.inverse.row(j));
  }
}

// Fills `effects`, `model_norm` and `residual_norm`.
void Solver::write_effects(Index nobs, bool intercept, Solution& solution) const {
  const Index rank = solution.rank();
  solution.effects.setZero(design(), responses());
  solution.model_norm.resize(responses());
  solution.residual_norm.resize(responses());
  for (Index j = 0; j < responses(); ++j) {
    const auto response = work_.col(design() + j);
    const double unit = 1 / scales_[design() + j].multiplier;
    for (Index k = 0; k < rank; ++k) solution.effects(solution.kept[k], j) = response[k] * unit;
    solution.model_norm[j] = safe_norm(solution.effects.col(j).tail(design() - intercept));
    solution.residual_norm[j] = rank < nobs ? safe_norm(response.tail(work_.rows() - rank)) * unit : 0;
  }
}

// Fills `centred_coef`, and `coef` with the same. It overwrites the effects in `work_`.
void Solver::write_coefficients(Solution& solution) {
  back_substitute(work_, work_.topRightCorner(solution.rank(), responses()));
  solution.centred_coef.setZero(design(), responses());
  for (Index j = 0; j < responses(); ++j) {
    const double unit = 1 / scales_[design() + j].multiplier;
    for (Index k = 0; k < solution.rank(); ++k) {
      const Index column = solution.kept[k];
      solution.centred_coef(column, j) = work_(k, design() + j) * (scales_[column].multiplier * unit);
    }
  }
  solution.coef = solution.centred_coef;
}

// The shift changes only the intercept: its coefficient, its effect and its standard error.
void Solver::unshift_intercept(Solution& solution) {
  const auto unshifted = [&](const double* centred, double response_shift) {
    double moved = 0;
    for (Index j = 1; j < design(); ++j) moved += solution.shift[j] * centred[j];
    return centred[0] + (response_shift - moved);
  };
  for (Index j = 0; j < responses(); ++j) {
    const double response_shift = solution.shift[design() + j];
    solution.coef(0, j) = unshifted(solution.centred_coef.col(j).data(), response_shift);
    solution.effects(0, j) += response_shift * (work_(0, 0) / scales_[0].multiplier);
  }
  intercept_row_.resize(solution.rank());
  for (Index k = 0; k < solution.rank(); ++k)
    intercept_row_[k] = unshifted(solution.inverse.col(k).data(), 0);
  solution.unit_std_err[0] = safe_norm(intercept_row_);
}

void Solver::operator()(const Factor& factor, const VectorIn& tolerance, Solution& solution) {
  all_.resize(factor.design());
  std::iota(all_.begin(), all_.end(), 0);
  (*this)(factor, all_, tolerance, solution);
}

double unshifted_norm(const Factor& factor, Index column) { return safe_norm(factor.shifted(column, 0)); }

Solution solve(const Factor& factor, const Indices& columns, const VectorIn& tolerance) {
  Solution solution;
  Solver{}(factor, columns, tolerance, solution);
  return solution;
}

Solution solve(const Factor& factor, const VectorIn& tolerance) {
  Solution solution;
  Solver{}(factor, tolerance, solution);
  return solution;
}

}  // namespace leapfit
