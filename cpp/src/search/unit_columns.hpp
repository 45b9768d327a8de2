// The columns of a wide problem, centred and scaled to length 1, without a matrix of doubles.
//
// A few are loaded exactly when they are needed. All are held rounded to 16 bits, which is enough to show in
// one quick pass that most of them have a small product with a residual.
#pragma once

#include <cstdint>

#include "models/scaled_factor.hpp"
#include "search/buffer.hpp"

namespace leapfit::search {

class UnitColumns {
 public:
  UnitColumns(const ScaledFactor& factor, int threads);

  Index rows() const { return factor_.rows(); }
  Index count() const { return factor_.design(); }
  // Fills the block with the columns from `first` on. A constant one is loaded as 0.
  void load(Index first, MatrixOut block) const;
  const Vector& response() const { return response_; }

  // A vector, made ready for products with the rounded columns.
  class Probe {
   public:
    Probe(const UnitColumns& columns, const Vector& vector);

    // Of a column with the vector, to within `error()`.
    double product(Index column) const;
    double error() const { return error_; }

   private:
    const UnitColumns* columns_;
    Buffer<std::int16_t> entries_;
    double scale_;
    double error_;
  };

 private:
  const ScaledFactor& factor_;
  Vector ones_;  // the intercept's column at length 1, or empty
  Vector response_;
  Eigen::Matrix<std::int16_t, Eigen::Dynamic, Eigen::Dynamic> rounded_;
};

}  // namespace leapfit::search
