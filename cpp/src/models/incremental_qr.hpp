// The QR of a stack of columns of a factor. A column joins at the top, and leaving costs nothing.
#pragma once

#include "models/scaled_factor.hpp"

namespace leapfit {

// All values are in the units of the scaled factor. With a ridge, the residual holds the penalty too.
class IncrementalQr {
 public:
  explicit IncrementalQr(const ScaledFactor& factor);

  // What is left of a column beside those in the stack, in some orthonormal basis. The next call overwrites
  // it. It leaves out the column's own ridge entry.
  struct Remainder {
    Eigen::Ref<const Vector> values;
    double noise;  // how long rounding of the data could make it
  };
  Remainder remainder_of(Index column);
  // The same for the response.
  auto residual() const { return responses_.col(depth()).segment(depth(), rows_left()); }

  // Adds a design column in O(p k), unless the rank rule (see solve.hpp) calls it aliased.
  bool push(Index column);
  void pop_to(Index depth) { columns_.resize(depth); }

  Index depth() const { return length(columns_); }
  const Indices& columns() const { return columns_; }
  double residual_norm() const;
  // Of the response on the columns, in O(k^2).
  Vector coefficients() const;

  // After any push: the coefficients of that column on those before it.
  auto last_coefficients() const { return last_coefficients_.head(last_depth_); }
  // After any push: its noise and theirs as a share of its remainder. It is aliased from 1 on.
  double last_noise_share() const { return last_noise_share_; }
  // After a push that added the column: its entry on the diagonal of R, and the response's effect.
  double diagonal() const { return diagonal_[depth() - 1]; }
  double effect() const { return responses_(depth() - 1, depth()); }

 private:
  // With a ridge, the column at depth k brings a row of its own, which is k rows below those of the factor.
  Index rows_left() const { return factor_.rows() - (factor_.has_ridge() ? 0 : depth()); }
  void reserve(Index columns);
  void reflect(Index k, double* entries) const;
  void back_substitute(Eigen::Ref<Vector> values) const;

  const ScaledFactor& factor_;
  Indices columns_;
  Matrix qr_;         // R above the diagonal, and the reflections' vectors from it down
  Matrix responses_;  // column k is the response after k reflections
  Indices heights_;   // of the reflections' vectors
  Vector diagonal_;
  Vector tau_;

  Vector last_coefficients_;
  Index last_depth_ = 0;
  double last_noise_share_ = 0;
};

}  // namespace leapfit
