// What a factor tells about its rows, beyond a fit. Callers need know neither its form nor its shift.
//
// Sums of squares are given by their roots, which are in range whatever the units. A group is the columns
// of one term. Functions that take a solution, coefficients or groups are for one response.
#pragma once

#include "leapfit/solve.hpp"

namespace leapfit {

// Whether the factor is still the rows themselves, as it is while they are far fewer than the columns.
inline bool holds_raw_rows(const Factor& factor) { return factor.r.rows() <= factor.design(); }

// The length of a column, about its mean if there is an intercept.
double centred_norm(const Factor& factor, Index column);

// The geometric mean of the positive weights.
double typical_weight(const Factor& factor);

// The order of magnitude of a column's values, before they are weighted.
double typical_value(const Factor& factor, Index column);

// How far rounding the response and the design columns could move the residuals of these coefficients.
double residual_noise(const Factor& factor, const VectorIn& tolerance, const VectorIn& coef);

// For each column of coefficients of the factor's shifted columns, those of the columns as they came.
Matrix unshifted_coef(const Factor& factor, const MatrixIn& centred_coef);

// The residual norm, on the rows of `test`, of each column of coefficients of the shifted columns of `train`.
Vector residual_norms(const Factor& test, const Factor& train, const MatrixIn& centred_coef);

// What each group would do if it alone joined a model. Both are NaN for a group that would leave no residual,
// or that is aliased or nearly so: there the order of the columns matters, and only `solve` can tell.
struct Additions {
  Vector gains;           // what the group explains after the model's columns
  Vector residual_norms;  // of the model with the group
};

// `model` is design columns that are not aliased, the intercept first. For k of them it costs O(p k) for each
// column of a group.
Additions add_each(const Factor& factor, const VectorIn& tolerance, const Indices& model,
                   const std::vector<Indices>& groups);

// What each group explains after all the other columns of a solution of full rank. Groups are positions among
// its columns, and the intercept can only be a group of its own. Costs O(k w^2) for a group of w columns.
Vector drop_each(const Solution& solution, bool intercept, const std::vector<Indices>& groups);

// The generalized variance inflation factor of each group (Fox and Monette, "Generalized collinearity
// diagnostics", 1992). The solution is of all the design columns, and has full rank.
Vector variance_inflation(const Factor& factor, const Solution& solution, const std::vector<Indices>& groups);

}  // namespace leapfit
