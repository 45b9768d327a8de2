// The triangular factor of [X Y], and the merging of two of them.
//
// Method: Householder QR of blocks of rows, merged as a binary tree (Demmel, Grigori, Hoemmen and Langou,
// "Communication-optimal parallel and sequential QR and LU factorizations", 2012). The tree depends on the
// shape alone, so the result has the same bits on any number of threads.
#pragma once

#include <stdexcept>

#include "leapfit/table.hpp"

namespace leapfit {

// Stands for the rows sqrt(w) * ([X Y] - shift) in any regression of one response on columns of X.
struct Factor {
  // Upper triangular, with a row per design column and a last row that holds the length of each response's
  // remainder. With far fewer rows than columns it is those rows themselves, which are smaller.
  Matrix r;
  Vector shift;  // a central value of each column; all 0 without an intercept
  Index responses = 1;
  bool intercept = true;
  Index nobs = 0;          // rows of positive weight
  double log_weights = 0;  // the sum of their weights' logarithms

  Index design() const { return r.cols() - responses; }

  // Column j as it would be with the shift `to`.
  auto shifted(Index j, double to) const { return r.col(j) + (shift[j] - to) * r.col(0); }
};

// A value is NaN or infinite, a weight is negative, or a column's length exceeds the range of a double.
struct BadValue : std::domain_error {
  BadValue() : std::domain_error("the data hold a value that is not finite, or a negative weight") {}
};

// One pass over the rows: 2 n p (p + 2 m) flops for p design columns and m responses. Throws BadValue.
Factor factorize(const Problem& problem, int threads);

// The factor of the rows of both, in O(p^3), or O(n p) while the rows are few enough to be kept as they are.
// They must have the same columns.
Factor merge(const Factor& a, const Factor& b);

}  // namespace leapfit
