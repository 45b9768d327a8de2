#include "leapfit/estimable.hpp"

#include <algorithm>
#include <cfloat>

#include "block.hpp"
#include "scaling.hpp"

namespace leapfit {
namespace {

constexpr double kShareOfSpread = 1e-6;  // that may break a relation, as in R's predict.lm
constexpr double kRoundingMargin = 4;    // times the rank rule's own allowance

// How the aliased columns depend on the kept ones, all shifted and then multiplied by `scale`.
struct Relations {
  Vector scale;
  Indices aliased;
  Matrix coef;     // a row per kept column and a column per aliased one
  Vector allowed;  // how far a row of unit variance may break each relation
};

// The coefficients of the columns `responses` of a matrix on its columns `design`, which are independent.
Matrix coefficients_among(const Matrix& matrix, const Indices& design, const Indices& responses) {
  Problem problem{{matrix.rows(), {}}, length(responses), false};
  for (const Index j : design) problem.table.append(matrix.col(j));
  for (const Index j : responses) problem.table.append(matrix.col(j));
  return solve(factorize(problem, 1), Vector::Zero(length(design))).coef;
}

Relations relations_of(const Factor& factor, const Indices& columns, const VectorIn& tolerance,
                       const Solution& solution) {
  const Index count = length(columns);
  Matrix scaled(factor.r.rows(), count);
  Vector scale(count);
  Vector noise(count);
  Indices aliased;
  for (Index j = 0; j < count; ++j) {
    // Columns of about unit length keep the coefficients between them in range.
    const double norm = unshifted_norm(factor, columns[j]);
    scale[j] = norm > 0 ? std::ldexp(1.0, -std::max(std::ilogb(norm), DBL_MIN_EXP)) : 1;
    scaled.col(j) = factor.shifted(columns[j], solution.shift[j]) * scale[j];
    noise[j] = kRoundingMargin * tolerance[columns[j]] * (norm * scale[j]);
    noise[j] += kShareOfSpread * scaled.col(j).norm();
    if (!std::binary_search(solution.kept.begin(), solution.kept.end(), j)) aliased.push_back(j);
  }

  Matrix coef(0, length(aliased));
  if (solution.rank() > 0) coef = coefficients_among(scaled, solution.kept, aliased);
  const Vector kept_noise = noise(solution.kept);
  Vector allowed = noise(aliased) + coef.cwiseAbs().transpose() * kept_noise;
  return {std::move(scale), std::move(aliased), std::move(coef), std::move(allowed)};
}

}  // namespace

Indices undetermined_rows(const Table& rows, const Factor& factor, const Indices& columns,
                          const VectorIn& tolerance, int threads) {
  const Solution solution = solve(factor, columns, tolerance);
  if (solution.rank() == length(columns) || rows.rows == 0) return {};
  const Relations relations = relations_of(factor, columns, tolerance, solution);

  std::vector<char> is_undetermined(rows.rows);
  for_each_block(rows, solution.shift.data(), 4.0 * rows.cols() * solution.rank(), threads, [&] {
    return [&](Index first, const Block::View& block) {
      const Matrix scaled = block * relations.scale.asDiagonal();
      const Matrix kept = scaled(Eigen::placeholders::all, solution.kept);
      Matrix gaps = scaled(Eigen::placeholders::all, relations.aliased);
      gaps.noalias() -= kept * relations.coef;
      const Matrix whitened = block * solution.inverse;
      for (Index i = 0; i < block.rows(); ++i) {
        const double reach = safe_norm(whitened.row(i));
        const auto allowed = reach * relations.allowed.transpose().array();
        is_undetermined[first + i] = !(gaps.row(i).array().abs() <= allowed).all();
      }
    };
  });
  Indices found;
  for (Index i = 0; i < rows.rows; ++i) {
    if (is_undetermined[i]) found.push_back(i);
  }
  return found;
}

}  // namespace leapfit
