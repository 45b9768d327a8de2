// The QR of a stack of columns of a factor. A column joins at the top, and leaving costs nothing.
#pragma once

#include "leapfit/solve.hpp"

namespace leapfit {

// A factor's columns, scaled so that their squares are in range.
struct ScaledFactor {
  ScaledFactor(const Factor& factor, const VectorIn& tolerance);

  Matrix r;
  Vector scale;  // powers of two
  Vector noise;  // by design column, its tolerance times its scaled length before the shift
  Index nobs;
};

// All values are in the units of the scaled factor.
class Path {
 public:
  Path(const ScaledFactor& factor, Index most_columns);

  // Adds a design column in O(p k), unless the rank rule (see solve.hpp) calls it aliased.
  bool push(Index column);
  void pop_to(Index depth) { columns_.resize(depth); }

  Index depth() const { return length(columns_); }
  const Indices& columns() const { return columns_; }
  double residual_norm() const;

  // After a push: the combination of the columns that is the new unit vector, and the response's share of it.
  auto direction() const { return inverse_.head(depth()); }
  double effect() const { return responses_(depth() - 1, depth()); }

 private:
  void reflect(Index k, double* entries) const;

  const ScaledFactor& factor_;
  Indices columns_, heights_;
  Matrix qr_;         // R above the diagonal, and the reflections' vectors from it down
  Matrix responses_;  // column k is the response after k reflections
  Vector per_diagonal_, tau_, inverse_;
};

}  // namespace leapfit
