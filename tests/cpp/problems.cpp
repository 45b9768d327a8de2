#include "problems.hpp"

#include <numeric>

#include "leapfit/solve.hpp"
#include "oracle.hpp"

namespace leapfit::testing {
namespace {

constexpr Index kRows = 40;
constexpr int kSeeds = 3;

Data intercept_only(const std::string& kind, int seed, Index rows = kRows) {
  return {kind + ", seed " + std::to_string(seed), Matrix::Ones(rows, 1), {}, {}};
}

// About a third of the columns have no effect.
Data with_response(Data data, Random& random) {
  Vector coef = random.normal(data.x.cols(), 1);
  for (double& entry : coef) entry *= random.below(3) > 0;
  data.y = data.x * coef + random.normal(data.x.rows(), 1);
  return data;
}

Matrix correlated_columns(Random& random, Index rows, Index columns, double correlation) {
  Matrix x = random.normal(rows, columns);
  if (correlation == 0) return centred_orthonormal_basis(x) * std::sqrt(rows);
  for (Index j = 1; j < columns; ++j) {
    x.col(j) = correlation * x.col(j - 1) + std::sqrt(1 - correlation * correlation) * x.col(j);
  }
  return x;
}

// A column for every level. The first rows, and no others, have level 0, so all factors share that level.
Matrix dummies_sharing_a_level(Random& random, Index levels) {
  Matrix x = Matrix::Zero(kRows, levels);
  for (Index i = 0; i < kRows; ++i) x(i, i < kRows / 5 ? 0 : 1 + random.below(levels - 1)) = 1;
  return x;
}

Matrix dummies(Random& random, Index levels) {
  Matrix x = Matrix::Zero(kRows, levels);
  for (Index i = 0; i < kRows; ++i) x(i, i < levels ? i : random.below(levels)) = 1;
  return x;
}

Data wide_terms(int seed, double correlation) {
  Random random(seed);
  Data data = intercept_only("wide terms, correlation " + std::to_string(correlation), seed);
  const Matrix x = correlated_columns(random, kRows, 14, correlation);
  for (const Index width : {3, 1, 2, 4, 1, 2, 1}) {
    const Matrix mixing = Matrix::Identity(width, width) + 0.3 * random.normal(width, width);
    data.add_term(x.middleCols(data.x.cols() - 1, width) * mixing);
  }
  return with_response(data, random);
}

Data every_level(int seed) {
  Random random(seed);
  Data data = intercept_only("dummies for every level", seed);
  data.add_columns(dummies(random, 3));
  data.add_columns(random.normal(kRows, 1));
  data.add_columns(dummies(random, 4));
  return with_response(data, random);
}

// A total of six parts is more than one block can hold.
Data total(int seed, Index parts, double noise) {
  Random random(seed);
  Data data = intercept_only("a total of " + std::to_string(parts) + (noise > 0 ? ", rounded" : ""), seed);
  const Matrix x = correlated_columns(random, kRows, 7, 0.4 * (seed % 3));
  data.add_columns(x.leftCols(parts));
  data.add_term(x.leftCols(parts).rowwise().sum() + noise * random.normal(kRows, 1));
  data.add_columns(x.rightCols(7 - parts));
  return with_response(data, random);
}

Data copies(int seed, double noise) {
  Random random(seed);
  Data data = intercept_only(noise > 0 ? "near copies" : "copies", seed);
  const Matrix x = correlated_columns(random, kRows, 6, 0.4 * (seed % 3));
  data.add_columns(x);
  data.add_columns(2.5 * x.middleCols(1, 2) + Matrix::Ones(kRows, 2) + noise * random.normal(kRows, 2));
  return with_response(data, random);
}

Data shared_levels(int seed) {
  Random random(seed);
  Data data = intercept_only("factors that share a level", seed);
  data.add_columns(random.normal(kRows, 2));
  for (const Index levels : {3, 4, 2, 3}) {
    data.add_term(dummies_sharing_a_level(random, levels).rightCols(levels - 1));
  }
  data.add_term(dummies(random, 3));
  return with_response(data, random);
}

// A factor, one of its levels, and a product that needs both the factor and a number.
Data hierarchy(int seed) {
  Random random(seed);
  Data data = intercept_only("a hierarchy", seed);
  const Matrix levels = dummies(random, 3);
  const Matrix x = random.normal(kRows, 4);
  data.add_term(levels.rightCols(2));
  data.add_columns(x);
  data.add_term(levels.col(0));
  data.add_term(x.col(0).asDiagonal() * levels);
  data.terms.back().needs = {0, 1};
  return with_response(data, random);
}

}  // namespace

Matrix Random::normal(Index rows, Index cols) {
  std::normal_distribution<double> distribution;
  Matrix values(rows, cols);
  std::generate_n(values.data(), values.size(), [&] { return distribution(engine_); });
  return values;
}

void Data::add_term(const Matrix& columns) {
  Indices positions(columns.cols());
  std::iota(positions.begin(), positions.end(), x.cols());
  terms.push_back({{positions}});
  x.conservativeResize(Eigen::NoChange, x.cols() + columns.cols());
  x.rightCols(columns.cols()) = columns;
}

void Data::add_columns(const Matrix& columns) {
  for (Index j = 0; j < columns.cols(); ++j) add_term(columns.col(j));
}

Data correlated(int seed, Index rows, Index columns, double correlation) {
  Random random(seed);
  Data data = intercept_only("correlation " + std::to_string(correlation), seed, rows);
  data.add_columns(correlated_columns(random, rows, columns, correlation));
  return with_response(data, random);
}

std::vector<Data> independent_problems() {
  std::vector<Data> problems;
  for (int seed = 0; seed < kSeeds; ++seed) {
    for (const double correlation : {0.0, 0.3, -0.7, 0.99}) {
      problems.push_back(correlated(seed, kRows, 9, correlation));
    }
    for (const double correlation : {0.0, 0.6}) problems.push_back(wide_terms(seed, correlation));
  }
  return problems;
}

std::vector<Data> dependent_problems() {
  std::vector<Data> problems;
  for (int seed = 0; seed < kSeeds; ++seed) {
    for (const double noise : {0.0, 1e-6}) {
      problems.insert(problems.end(), {total(seed, 3, noise), total(seed, 6, noise), copies(seed, noise)});
    }
    problems.insert(problems.end(), {every_level(seed), shared_levels(seed), hierarchy(seed)});
  }
  return problems;
}

Factor factor_of(const Matrix& x, const Matrix& y, int threads, const double* weights) {
  Problem problem;
  problem.table.rows = x.rows();
  problem.table.columns.emplace_back();
  problem.table.append(x.rightCols(x.cols() - 1));
  problem.table.append(y);
  problem.responses = y.cols();
  problem.weights = weights;
  return factorize(problem, threads);
}

Vector default_tolerance(const Factor& factor) {
  return Vector::Constant(factor.design(), kDefaultTolerance);
}

}  // namespace leapfit::testing
