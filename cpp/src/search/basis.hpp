// A well-conditioned basis for the span of a task's free columns, and how the other columns depend on it.
//
// Most columns are basis vectors themselves. One that is a combination of a few earlier ones is a dependency.
// If it is only nearly so, as a rounded total is, its small remainder is scaled up to a basis vector of its
// own. So the basis spans every subset, and is well conditioned although the columns are not.
#pragma once

#include "leapfit/stop_token.hpp"
#include "search/projected_problem.hpp"

namespace leapfit::search {

// The most columns for which the search keeps H.
inline constexpr int kMostInverseColumns = 1024;
// And the most for which it keeps G.
inline constexpr int kMostGramColumns = 12'000;

// The share by which the diagonal of a Gram matrix is moved. It covers the rounding in the products of unit
// vectors, and in eliminating up to `count` of them.
inline double diagonal_shift(Index count) { return 4 * kEpsilon * static_cast<double>(count + 8); }

struct Dependency {
  Index column;  // among the problem's
  Vector coef;   // on the basis vectors; most are 0
  // As for a column of the problem. A remainder within `rounding` is taken for 0.
  double noise;
  double most_noise;
  double rounding;
};

struct Basis {
  bool has_inverse() const { return inverse_gram.size() > 0; }

  Index rank = 0;         // never below that of a subset, unless `wide`
  bool wide = false;      // the columns use up the rows, so there is neither floor nor inverse
  double least_norm = 0;  // of the residual with every column in, as a share of the problem's
  Indices sources;        // by basis vector: the column that it is, or is the remainder of
  std::vector<Dependency> dependencies;

  // These are left empty if the basis is not well conditioned.
  Matrix inverse_gram;  // H, with its diagonal raised by `diagonal_shift(rank)`
  Vector coef;          // of the response
  double margin = 0;    // the error in norms of residuals that inverting may have caused

  // Without an inverse: a column that stands out as the cause.
  std::optional<Index> culprit;
};

// Without `invert`, it finds only the rank and the floor. With too many columns for the rows, it stops once
// the rank exceeds `enough`. Throws Stopped.
Basis find_basis(const ProjectedProblem& problem, Index enough, bool invert, const StopToken& stop);

// The dependencies that are exact but for the rounding of doubles, among these columns of the problem. Each
// has a coefficient for every column of the problem, and -1 for its own.
std::vector<Vector> exact_dependencies(const ProjectedProblem& problem, const Indices& columns);

// Writes the Gram matrix of vectors that may end in zeros. Throws Stopped.
void write_gram(const MatrixIn& vectors, MatrixOut gram, const StopToken& stop);

}  // namespace leapfit::search
