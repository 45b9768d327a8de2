// The factor of [X Y], merges of factors, and least squares from one.
#include <doctest/doctest.h>

#include "leapfit/solve.hpp"
#include "oracle.hpp"

namespace leapfit::testing {
namespace {

constexpr double kQrError = 1e-11;

// Rows and columns: tiny, far fewer rows than columns, several panels of columns, and many blocks of rows.
constexpr std::pair<Index, Index> kShapes[] = {{2, 1}, {7, 3}, {5, 40}, {150, 70}, {9001, 6}};

Matrix design_matrix(Random& random, Index rows, Index columns) {
  Matrix x = random.normal(rows, columns).array() + 3;
  x.col(0).setOnes();
  return x;
}

// R'R is the Gram matrix of the weighted rows, once the shift is undone.
void check_gram(const Factor& factor, const Matrix& x, const Matrix& y, const Vector& weights) {
  Matrix r(factor.r.rows(), factor.r.cols());
  for (Index j = 0; j < r.cols(); ++j) r.col(j) = factor.shifted(j, 0);
  Matrix rows(x.rows(), r.cols());
  rows << x, y;
  rows = weights.cwiseSqrt().asDiagonal() * rows;
  CHECK_LT(relative_error(r.transpose() * r, rows.transpose() * rows), kQrError);
  CHECK_EQ(factor.nobs, (weights.array() > 0).count());
}

TEST_CASE("a factor has the Gram matrix of its rows, with and without weights") {
  Random random(0);
  for (const auto& [rows, columns] : kShapes) {
    const Matrix x = design_matrix(random, rows, columns);
    const Matrix y = random.normal(rows, 1);
    const Factor factor = factor_of(x, y);
    check_gram(factor, x, y, Vector::Ones(rows));
    if (rows > columns) CHECK(factor.r.isUpperTriangular(0));

    Vector weights = random.normal(rows, 1).cwiseAbs();
    weights[0] = 0;
    check_gram(factor_of(x, y, 1, weights.data()), x, y, weights);
  }
}

TEST_CASE("merged factors have the Gram matrix of all the rows") {
  Random random(1);
  for (const auto& [rows, columns] : kShapes) {
    const Matrix x = design_matrix(random, rows, columns);
    const Matrix y = random.normal(rows, 1);
    for (const Index split : {Index{1}, rows / 2}) {
      const Factor top = factor_of(x.topRows(split), y.topRows(split));
      const Factor bottom = factor_of(x.bottomRows(rows - split), y.bottomRows(rows - split));
      check_gram(merge(top, bottom), x, y, Vector::Ones(rows));
      check_gram(merge(bottom, top), x, y, Vector::Ones(rows));
    }
  }
}

TEST_CASE("a factor has the same bits on any number of threads") {
  Random random(2);
  for (const auto& [rows, columns] : {std::pair<Index, Index>{40'000, 12}, {700, 200}}) {
    const Matrix x = design_matrix(random, rows, columns);
    const Matrix y = random.normal(rows, 2);
    const Factor expected = factor_of(x, y);
    for (const int threads : {2, 5}) CHECK_EQ(relative_error(factor_of(x, y, threads).r, expected.r), 0);
  }
}

TEST_CASE("a value that is not finite is refused on any thread") {
  Random random(3);
  Matrix x = design_matrix(random, 40'000, 12);
  const Matrix y = random.normal(x.rows(), 1);
  for (const double value : {kNaN, kInfinity}) {
    x(30'001, 5) = value;
    CHECK_THROWS_AS(factor_of(x, y, 3), BadValue);
  }
}

TEST_CASE("solving gives the least-squares fit of each response, without the later dependent column") {
  Random random(4);
  Matrix x = design_matrix(random, 200, 7);
  x.col(4) = x.col(1) - 2 * x.col(3);
  const Matrix y = random.normal(x.rows(), 3);
  const Factor factor = factor_of(x, y);
  const Solution fit = solve(factor, default_tolerance(factor));

  const Indices kept{0, 1, 2, 3, 5, 6};
  REQUIRE(fit.kept == kept);
  const Matrix independent = x(Eigen::placeholders::all, kept);
  const Matrix coef = least_squares(independent, y);
  const Matrix residuals = y - independent * coef;
  CHECK_LT(relative_error(fit.coef(kept, Eigen::placeholders::all), coef), kQrError);
  CHECK_LT(relative_error(fit.residual_norm, residuals.colwise().norm().transpose()), kQrError);
}

}  // namespace
}  // namespace leapfit::testing
