#include "leapfit/solve.hpp"

#include <numeric>

#include "pages.hpp"
#include "qr/reflect.hpp"
#include "qr/solver.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

constexpr Index kMostUnblocked = 24;  // below this, the blocked solver's set-up costs more than it saves

// Solves the leading triangle of `r` for each column of `sides`, in place.
void back_substitute(const Matrix& r, MatrixOut sides) {
  const Index order = sides.rows();
  if (order > kMostUnblocked)
    return r.topLeftCorner(order, order).triangularView<Eigen::Upper>().solveInPlace(sides);
  for (Index i = order - 1; i >= 0; --i) {
    for (Index j = 0; j < sides.cols(); ++j) {
      if (sides(i, j) == 0) continue;
      const double x = sides(i, j) /= r(i, i);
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
    return back_substitute(r, chunk);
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

}  // namespace

// The kept columns gather as a triangle at the left of `work_`, with its inverse in `inverse_`, and `order`
// follows them. Column j of the inverse is (-b, 1) / R_jj, so the rule keeps a column when |inverse| . noise
// < 1.
Index Solver::apply_rank_rule(Indices& order, Index most) {
  constexpr Index kChunk = 96;  // columns whose inverses are found in one blocked solve
  const Index rows = work_.rows();
  const auto discard = [&](Index column) {
    std::copy(work_.col(column + 1).data(), work_.col(length(order)).data(), work_.col(column).data());
    std::copy(noise_.data() + column + 1, noise_.data() + length(order), noise_.data() + column);
    order.erase(order.begin() + column);
  };
  const auto is_determined = [&](Index j) {
    double share = 0;
    for (Index i = 0; i <= j; ++i) share += std::abs(inverse_(i, j)) * noise_[i];
    return share < 1;
  };

  resize_in_huge_pages(inverse_, most, most);
  Index rank = 0;
  while (rank < std::min(most, length(order))) {
    Index end = rank;
    while (end < std::min({most, length(order), rank + kChunk})) {
      const auto rest = work_.col(end).tail(rows - end);
      const bool reduced = height_of(rest) == 1;
      if ((reduced ? std::abs(rest[0]) : rest.norm()) <= noise_[end]) {
        discard(end);  // aliased whatever b is, and even more so if an earlier column is noise
        continue;
      }
      if (!reduced) reflect_first_column(work_.bottomRightCorner(rows - end, work_.cols() - end));
      ++end;
    }
    invert(work_, rank, end, inverse_);
    while (rank < end && is_determined(rank)) ++rank;
    if (rank < end) discard(rank);
  }
  order.resize(rank);
  return rank;
}

void Solver::operator()(const Factor& factor, const Indices& columns, const VectorIn& tolerance,
                        Solution& s) {
  const Index count = length(columns), m = factor.responses, rows = factor.r.rows();
  const bool intercept = factor.intercept && count > 0 && columns[0] == 0;

  const Index shifted_rows = std::min(height_of(factor.r.col(0)), rows);
  resize_in_huge_pages(work_, rows, count + m);
  norms_.resize(count + m), scale_.resize(count + m), noise_.resize(count), s.shift.resize(count + m);
  for (Index j = 0; j < count + m; ++j) {
    const Index column = j < count ? columns[j] : factor.design() + j - count;
    s.shift[j] = intercept ? factor.shift[column] : 0;
    // Only the top of the intercept's column is not 0, so a shift moves few entries.
    const double *from = factor.r.col(column).data(), *ones = factor.r.data(), shift = factor.shift[column];
    double *to = work_.col(j).data(), square = 0;
    for (Index i = 0; i < shifted_rows; ++i) {
      const double unshifted = from[i] + shift * ones[i];
      to[i] = from[i] + (shift - s.shift[j]) * ones[i], square += unshifted * unshifted;
    }
    if (rows > kMostUnblocked) {
      square += (work_.col(j).tail(rows - shifted_rows) = factor.r.col(column).tail(rows - shifted_rows))
                    .squaredNorm();
    } else {
      for (Index i = shifted_rows; i < rows; ++i) to[i] = from[i], square += from[i] * from[i];
    }
    norms_[j] = std::sqrt(square), scale_[j] = 1;
    if (!is_moderate(norms_[j])) {
      norms_[j] = unshifted_norm(factor, column), scale_[j] = moderating_scale(norms_[j]);
      work_.col(j) *= scale_[j];
    }
    if (j < count) noise_[j] = std::max(tolerance[column], 1e-50) * (norms_[j] * scale_[j]);
  }
  s.kept.resize(count);
  std::iota(s.kept.begin(), s.kept.end(), 0);
  const Index rank = apply_rank_rule(s.kept, std::min({count, rows, factor.nobs}));

  s.centred_coef.setZero(count, m), s.effects.setZero(count, m);
  resize_in_huge_pages(s.inverse, count, rank).setZero();
  s.independence.setZero(count), s.unit_std_err.setZero(count);
  s.residual_norm.resize(m), s.model_norm.resize(m);
  for (Index k = 0; k < rank; ++k) {
    s.independence[s.kept[k]] = std::abs(work_(k, k)) / (norms_[s.kept[k]] * scale_[s.kept[k]]);
    for (Index i = 0; i <= k; ++i) {
      const double entry = s.inverse(s.kept[i], k) = inverse_(i, k) * scale_[s.kept[i]];
      s.unit_std_err[s.kept[i]] += entry * entry;
    }
  }
  for (const Index j : s.kept) {
    const double norm = std::sqrt(s.unit_std_err[j]);
    s.unit_std_err[j] = is_moderate(norm) ? norm : safe_norm(s.inverse.row(j));
  }

  for (Index j = 0; j < m; ++j) {
    const auto response = work_.col(count + j);
    const double unit = 1 / scale_[count + j];
    for (Index k = 0; k < rank; ++k) s.effects(s.kept[k], j) = response[k] * unit;
    s.model_norm[j] = safe_norm(s.effects.col(j).tail(count - intercept));
    s.residual_norm[j] = rank < factor.nobs ? safe_norm(response.tail(rows - rank)) * unit : 0;
  }
  back_substitute(work_, work_.topRightCorner(rank, m));
  for (Index j = 0; j < m; ++j) {
    const double unit = 1 / scale_[count + j];
    for (Index k = 0; k < rank; ++k)
      s.centred_coef(s.kept[k], j) = work_(k, count + j) * (scale_[s.kept[k]] * unit);
  }

  s.coef = s.centred_coef;
  if (!intercept || rank == 0) return;
  const auto unshifted_intercept = [&](const double* centred, double level) {
    double moved = 0;
    for (Index j = 1; j < count; ++j) moved += s.shift[j] * centred[j];
    return centred[0] + (level - moved);
  };
  for (Index j = 0; j < m; ++j) {
    s.coef(0, j) = unshifted_intercept(s.centred_coef.col(j).data(), s.shift[count + j]);
    s.effects(0, j) += s.shift[count + j] * (work_(0, 0) / scale_[0]);
  }
  auto first_row = noise_.head(rank);  // of the inverse without the shift; the rule is done with this memory
  for (Index k = 0; k < rank; ++k) first_row[k] = unshifted_intercept(s.inverse.col(k).data(), 0);
  s.unit_std_err[0] = safe_norm(first_row);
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
