// Hat values and the fit without each row, in O(n p^2) and with no n x n matrix.
//
// The closed forms are those of Belsley, Kuh and Welsch, "Regression Diagnostics" (1980), chapter 2. They
// subtract nearly equal numbers for a row whose hat value is near 1 or whose residual is nearly all of the
// RSS. There are O(p) such rows at most, and the fit without each of them is found by factoring again.
#pragma once

#include "leapfit/solve.hpp"

namespace leapfit {

// What the routines below need of a Solution.
struct Inverse {
  VectorIn shift;
  MatrixIn matrix;
  bool intercept;
};

// x' (X'WX)^-1 x for each row x of `design`.
Vector unit_variances(const Table& design, const Inverse& inverse, int threads);

struct LeaveOneOut {
  Vector hat;
  Vector slack;          // 1 - hat, right to its own last digits; exactly 0 if the rank depends on the row
  Vector residuals;      // from the fit without the row; NaN where slack is 0
  Vector residual_norm;  // of the fit without the row
  Indices refitted;      // the rows that were factored again
  Matrix refitted_coef;  // the coefficients without each of them, a column each; NaN where slack is 0
};

// For a problem with one response. `kept`, `residuals` and `residual_norm` are those of its solution.
LeaveOneOut leave_one_out(const Problem& problem, const Inverse& inverse, const Indices& kept,
                          const VectorIn& tolerance, const VectorIn& residuals, double residual_norm,
                          int threads);

// Row i of `out` becomes (X'WX)^-1 x_i times row_scale[i], with entry j times column_scale[j]. With w_i times
// the leave-one-out residual as the scale, that is how far the coefficients move when row i joins the others.
void coefficient_changes(const Table& design, const Inverse& inverse, const VectorIn& row_scale,
                         const VectorIn& column_scale, MatrixOut out, int threads);

}  // namespace leapfit
