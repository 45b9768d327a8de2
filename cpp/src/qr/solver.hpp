// `solve` with its workspace kept, so that a run of problems of one shape and rank allocates nothing.
#pragma once

#include "leapfit/solve.hpp"
#include "qr/rank_rule.hpp"

namespace leapfit {

class Solver {
 public:
  void operator()(const Factor& factor, const Indices& columns, const VectorIn& tolerance,
                  Solution& solution);

  // The same, on every design column.
  void operator()(const Factor& factor, const VectorIn& tolerance, Solution& solution);

 private:
  // The steps, in order.
  void load_columns(const Factor& factor, const Indices& columns, bool intercept, Vector& shift);
  void apply_rank_rule(Index most_rank, Indices& kept);
  void write_inverse(Solution& solution) const;
  void write_effects(Index nobs, bool intercept, Solution& solution) const;
  void write_coefficients(Solution& solution);
  void unshift_intercept(Solution& solution);

  Index extend_triangle(Index first, Index most_columns, Indices& kept);
  void discard(Index position, Indices& kept);
  Index design() const { return noise_.size(); }
  Index responses() const { return work_.cols() - design(); }

  Matrix work_;                      // the chosen columns and then the responses, shifted and scaled
  std::vector<ColumnScale> scales_;  // by column, in the order in which they were loaded
  Vector noise_;                     // by design column of `work_`
  Matrix inverse_;                   // of the triangle that the kept columns form at the left of `work_`
  Vector intercept_row_;             // of the inverse, without the shift
  Indices all_;
};

}  // namespace leapfit
