// Many fits in one call: a batch of problems, the groups of a table's rows, or its windows.
//
// Each fit is what `factorize` and `solve` give, and has the same bits on any number of threads. All throw
// BadValue as `factorize` does.
#pragma once

#include <functional>
#include <optional>

#include "leapfit/solve.hpp"

namespace leapfit {

// The fields of Factor and Solution, flattened, with a column or an entry per fit.
struct Solutions {
  // What to keep beside the coefficients and their errors.
  struct Extras {
    bool predictor = false;  // shift, centred_coef and deficient_r
    bool inverse = false;    // shift and inverse, which is filled out to a square with zeros
  };

  Solutions(const Problem& shape, Index count, Extras extras);
  void record(Index fit, const Factor& factor, const Solution& solution);
  void record_no_rows(Index fit);

  Matrix coef, unit_std_err, residual_norm, model_norm, shift, centred_coef, inverse;
  Vector log_weights;
  Indices nobs, rank;
  std::vector<Matrix> deficient_r;  // the factor's r where a column is aliased, and otherwise empty
};

// Fits `count` problems. select(i, problem) turns a copy of `first` into problem i, of the same shape.
Solutions fit_batch(const Problem& first, Index count, const std::function<void(Index, Problem&)>& select,
                    const VectorIn& tolerance, int threads);

// Fits the rows of each group, where group[i] is that of row i and lies from 0 to count - 1.
Solutions fit_groups(const Problem& problem, const Index* group, Index count, const VectorIn& tolerance,
                     Solutions::Extras extras, int threads);

// Predicts each row of a table from its group's column of `shift` and `centred_coef`. If `residuals` has
// columns, the table ends with the responses.
void predict_groups(const Table& table, const Index* group, const MatrixIn& shift,
                    const MatrixIn& centred_coef, Index responses, MatrixOut fitted, MatrixOut residuals,
                    int threads);

// The rows of a table of design columns that `undetermined_rows` finds, each in the fit of its group.
// factor_of(g) is asked only for groups that have rows here, and is empty for one that needs no test.
Indices undetermined_in_groups(const Table& table, const Index* group,
                               const std::function<std::optional<Factor>(Index)>& factor_of,
                               const VectorIn& tolerance);

// Fit i is of the last `window` rows up to row i, or of no rows if there are fewer than `least_rows`.
//
// No row is ever taken out of a factor. A run of windows has the factor of the rows that all of them share;
// each half of the run shares more, and adds those to a copy. So a fit has been through O(log n) merges,
// and has seen no row outside its window. Costs O(p^2 log window + p^3) for each fit, and O(p^2 log n)
// memory.
Solutions fit_windows(const Problem& problem, Index window, Index least_rows, const VectorIn& tolerance,
                      Solutions::Extras extras, int threads);

}  // namespace leapfit
