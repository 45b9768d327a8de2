#include "leapfit/solve.hpp"

#include <numeric>

#include "qr/reflect.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

// Solves the leading triangle of `r` for each column of `sides`, in place.
void back_substitute(const Matrix& r, MatrixOut sides) {
  const Index order = sides.rows();
  if (order > 24) return r.topLeftCorner(order, order).triangularView<Eigen::Upper>().solveInPlace(sides);
  for (Index i = order - 1; i >= 0; --i) {  // the blocked solver's set-up would cost more than this
    for (Index j = 0; j < sides.cols(); ++j) {
      if (sides(i, j) == 0) continue;
      const double x = sides(i, j) /= r(i, i);
      for (Index k = 0; k < i; ++k) sides(k, j) -= x * r(k, i);
    }
  }
}

// Applies the rank rule. The kept columns gather as a triangle at the left of `work`, with its inverse beside
// it. Column j of the inverse is (-b, 1) / R_jj, so the rule keeps a column when |inverse| . noise < 1.
struct Triangle {
  Matrix work, inverse;
  Vector noise;   // tolerance times length, by column of `work`
  Indices order;  // where each column of `work` was at first
  Index rank = 0;

  void reduce(Index candidates, Index most) {
    constexpr Index kChunk = 96;  // columns whose inverses are found in one blocked solve
    inverse.setZero(most, most);
    while (rank < std::min(most, candidates)) {
      Index end = rank;
      while (end < std::min({most, candidates, rank + kChunk})) {
        if (work.col(end).tail(work.rows() - end).norm() <= noise[end]) {
          discard(end,
                  candidates--);  // aliased whatever b is, and even more so if an earlier column is noise
          continue;
        }
        reflect_first_column(work.bottomRightCorner(work.rows() - end, work.cols() - end));
        ++end;
      }
      auto chunk = inverse.block(0, rank, end, end - rank);
      chunk.setZero();
      chunk.bottomRows(end - rank).setIdentity();
      back_substitute(work, chunk);
      while (rank < end && inverse.col(rank).head(rank + 1).cwiseAbs().dot(noise.head(rank + 1)) < 1) ++rank;
      if (rank < end) discard(rank, candidates--);
    }
  }

  void discard(Index column, Index candidates) {
    std::copy(work.col(column + 1).data(), work.col(candidates).data(), work.col(column).data());
    std::copy(noise.data() + column + 1, noise.data() + candidates, noise.data() + column);
    order.erase(order.begin() + column);
  }
};

}  // namespace

double unshifted_norm(const Factor& factor, Index column) { return safe_norm(factor.shifted(column, 0)); }

Solution solve(const Factor& factor, const Indices& columns, const VectorIn& tolerance) {
  const Index count = length(columns), m = factor.responses, rows = factor.r.rows();
  const bool intercept = factor.intercept && count > 0 && columns[0] == 0;

  Solution s;
  Triangle t{Matrix(rows, count + m), {}, Vector(count), Indices(count)};
  std::iota(t.order.begin(), t.order.end(), 0);
  Vector norms(count + m), scale(count + m);
  s.shift.resize(count + m);
  for (Index j = 0; j < count + m; ++j) {
    const Index column = j < count ? columns[j] : factor.design() + j - count;
    s.shift[j] = intercept ? factor.shift[column] : 0;
    norms[j] = unshifted_norm(factor, column);
    scale[j] = moderating_scale(norms[j]);
    t.work.col(j) = factor.shifted(column, s.shift[j]) * scale[j];
    if (j < count) t.noise[j] = std::max(tolerance[column], 1e-50) * (norms[j] * scale[j]);
  }
  t.reduce(count, std::min({count, rows, factor.nobs}));

  const Index rank = t.rank;
  s.kept = std::move(t.order), s.kept.resize(rank);
  Matrix slopes = t.work.topRightCorner(rank, m);
  back_substitute(t.work, slopes);
  s.centred_coef.setZero(count, m), s.effects.setZero(count, m), s.inverse.setZero(count, rank);
  s.independence.setZero(count), s.residual_norm.setZero(m), s.model_norm.resize(m);
  for (Index k = 0; k < rank; ++k) {
    s.independence[s.kept[k]] = std::abs(t.work(k, k)) / (norms[s.kept[k]] * scale[s.kept[k]]);
    for (Index i = 0; i <= k; ++i) s.inverse(s.kept[i], k) = t.inverse(i, k) * scale[s.kept[i]];
  }
  for (Index j = 0; j < m; ++j) {
    const auto response = t.work.col(count + j);
    const double unit = 1 / scale[count + j];
    for (Index k = 0; k < rank; ++k) {
      s.centred_coef(s.kept[k], j) = slopes(k, j) * (scale[s.kept[k]] * unit);
      s.effects(s.kept[k], j) = response[k] * unit;
    }
    s.model_norm[j] = safe_norm(s.effects.col(j).tail(count - intercept));
    if (rank < factor.nobs) s.residual_norm[j] = safe_norm(response.tail(rows - rank)) * unit;
  }

  s.coef = s.centred_coef;
  s.unit_std_err = s.inverse.rowwise().norm();
  for (const Index j : s.kept) {
    if (!is_moderate(s.unit_std_err[j])) s.unit_std_err[j] = safe_norm(s.inverse.row(j));
  }
  if (intercept && rank > 0) {
    const auto centre = s.shift.head(count).transpose(), level = s.shift.tail(m).transpose();
    s.coef.row(0) += level - centre.lazyProduct(s.centred_coef);
    s.effects.row(0) += level * (t.work(0, 0) / scale[0]);
    s.unit_std_err[0] = safe_norm(s.inverse.row(0) - centre.lazyProduct(s.inverse));
  }
  return s;
}

Solution solve(const Factor& factor, const VectorIn& tolerance) {
  Indices all(factor.design());
  std::iota(all.begin(), all.end(), 0);
  return solve(factor, all, tolerance);
}

}  // namespace leapfit
