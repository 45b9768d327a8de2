// Which predictions of a rank-deficient fit the data do not determine.
//
// In the fitted rows each aliased column is a combination of the kept ones, but for a vector of some length
// e. A combination of those rows whose unit variance is v breaks that relation by at most e sqrt(v). A new
// row that breaks it by more is no such combination. So the test, like the rank rule, ignores units.
#pragma once

#include "leapfit/solve.hpp"

namespace leapfit {

// The positions of those rows of `rows` whose prediction rests on an aliased coefficient of
// solve(factor, columns, tolerance). `rows` has one column for each of `columns`. Costs two solves, and
// O(p rank) a row.
Indices undetermined_rows(const Table& rows, const Factor& factor, const Indices& columns,
                          const VectorIn& tolerance, int threads);

}  // namespace leapfit
