// The middle of sandwich estimates of the coefficients' covariance.
//
// Row i has the score q_i * row_scale[i], where q_i is its row of X R^-1 and the scale is its weight times
// its residual. Each routine returns a root S of the sum of outer products that it names, which is S'S. S has
// a column per kept coefficient. It comes from a QR, so a small variance keeps its digits beside a large one.
#pragma once

#include "leapfit/influence.hpp"

namespace leapfit {

// The cluster of each row, from 0 to count - 1. A cluster may be empty.
struct Clusters {
  const Index* of_row;
  Index count;
};

// Of each row's score (White).
Matrix row_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale, int threads);

// Of each cluster's sum of scores (Liang and Zeger).
Matrix cluster_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale,
                          const Clusters& clusters, int threads);

// Of the sums of scores in each window of lags + 1 rows, those that overhang the ends included. Over
// lags + 1, that is Newey and West's estimate. The cost does not depend on `lags`.
Matrix window_score_root(const Table& design, const Inverse& inverse, const VectorIn& row_scale, Index lags,
                         int threads);

struct Jackknife {
  Matrix root;     // of the changes in Q'y when each cluster is left out
  Matrix unknown;  // unit columns: the directions of Q'y that some cluster alone determines
};

// Leaves out each cluster by a closed form, in O(n p^2) for all. The residuals are not weighted.
Jackknife leave_clusters_out(const Table& design, const Inverse& inverse, const VectorIn& weights,
                             const VectorIn& residuals, const Clusters& clusters, int threads);

// The Q of solve(factor, columns), in the coordinates of the factor's rows. The product of two such bases
// takes the effects of one fit to those of another.
Matrix orthonormal_basis(const Factor& factor, const Indices& columns, const Solution& solution);

}  // namespace leapfit
