// Values by row from a solution: one pass over the rows, in O(n p) per response.
#pragma once

#include <cstdint>

#include "leapfit/table.hpp"

namespace leapfit {

// A checksum of the design columns, by which a later pass can tell that the caller has changed them.
using Fingerprint = std::uint64_t;

// `shift` has the design columns' shifts and then the responses'; `coef` belongs to the shifted columns.
struct Predictor {
  VectorIn shift;
  MatrixIn coef;
};

// Fills `fitted` from a table of design columns.
void predict(const Table& design, const Predictor& predictor, MatrixOut fitted, int threads);

// Fills `fitted` and `residuals`, which are not weighted, and takes the fingerprint if one is asked for.
void fit_rows(const Problem& problem, const Predictor& predictor, MatrixOut fitted, MatrixOut residuals,
              Fingerprint* fingerprint, int threads);

Fingerprint fingerprint_of(const Table& design, const VectorIn& shift, int threads);

}  // namespace leapfit
