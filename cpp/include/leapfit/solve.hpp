// Least squares from a factor, with dependent columns left out in order.
//
// The rank rule goes left to right. Column j, whose coefficients on the columns kept so far are b, is aliased
// if
//
//     |R_jj| <= tol_j |x_j| + sum_k |b_k| tol_k |x_k|,
//
// where the lengths are those before any shift. The right side is how far rounding the data could have moved
// x_j out of the span of the others, so the rule ignores units and keeps whatever the data determine.
#pragma once

#include "leapfit/factor.hpp"

namespace leapfit {

inline constexpr double kDefaultTolerance = 32 * kEpsilon;

// Rows follow the columns that were asked for, and are 0 where a column is aliased.
struct Solution {
  Indices kept;          // the columns that are not aliased, as positions among those asked for
  Vector shift;          // of those columns, then of the responses
  Matrix centred_coef;   // of the shifted responses on the shifted columns
  Matrix coef;           // the same, but for the intercept
  Matrix effects;        // Q'Y: the square of an entry is its column's sequential sum of squares
  Matrix inverse;        // R^-1 of the shifted columns, with a column per kept column
  Vector unit_std_err;   // standard errors if sigma were 1
  Vector independence;   // |R_jj| / |x_j|
  Vector residual_norm;  // by response
  Vector model_norm;     // the length of the fitted values, about their mean if there is an intercept

  Index rank() const { return length(kept); }
};

// Regresses each response on the given design columns, in that order; there is an intercept if they start
// with the factor's. `tolerance` has an entry per design column. Costs k^3 / 3 flops for k leading columns,
// and at most 2 p k^2 more for others.
Solution solve(const Factor& factor, const Indices& columns, const VectorIn& tolerance);

// The same, on every design column.
Solution solve(const Factor& factor, const VectorIn& tolerance);

// The length of a column before its shift.
double unshifted_norm(const Factor& factor, Index column);

}  // namespace leapfit
