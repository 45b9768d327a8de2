// Roots of sums of outer products, by the QR that fits use.
#pragma once

#include "leapfit/factor.hpp"

namespace leapfit {

// The factor of a table's columns alone. A column of ones stands in for the response.
inline Factor factor_of_columns(Table table, bool intercept, const double* weights, int threads) {
  table.columns.emplace_back();
  return factorize({std::move(table), 1, intercept, weights}, threads);
}

// A matrix S of at most one more row than columns, with S'S = rows' rows.
inline Matrix gram_root(const MatrixIn& rows, int threads) {
  if (rows.rows() <= rows.cols() + 1) return rows;
  Table table{rows.rows(), {}};
  table.append(rows);
  return factor_of_columns(std::move(table), false, nullptr, threads).r.leftCols(rows.cols());
}

}  // namespace leapfit
