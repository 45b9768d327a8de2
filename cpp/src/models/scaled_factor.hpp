// The columns of a factor, or the rows that it would stand for, scaled so that their squares are in range. It
// knows the size of the rounding in each column, and what a ridge adds to it.
#pragma once

#include <functional>

#include "leapfit/solve.hpp"
#include "qr/rank_rule.hpp"

namespace leapfit {

// It refers to its source, which must outlive it.
class ScaledFactor {
 public:
  ScaledFactor(const Factor& source, const VectorIn& tolerance, double ridge = 0);
  // Reads the rows in place. `response` is the factor of the intercept and the response alone. Throws
  // BadValue.
  ScaledFactor(const Problem& problem, const Factor& response, const VectorIn& tolerance, double ridge,
               int threads);

  // Fills the block with the scaled columns from `first` on.
  void load(Index first, MatrixOut block) const;
  // Calls visit(first, strip) for strips of room that cover `count` columns.
  void for_each_strip(Index count, int threads, const std::function<void(Index, MatrixOut)>& visit) const;

  bool reads_rows() const { return problem_ != nullptr; }
  Index rows() const { return problem_ ? problem_->table.rows : factor.r.rows(); }
  Index design() const { return noise.size(); }
  Index response() const { return design(); }

  // A ridge gives each column a row of its own, with this entry, so there are always rows to spare.
  bool has_ridge() const { return root_ridge_ > 0; }
  double ridge_entry(Index column) const { return root_ridge_ * centred_norms[column]; }
  Index most_rank() const { return has_ridge() ? design() : std::min({design(), rows(), factor.nobs}); }
  // Whether a fit of this rank, with the intercept, leaves no residual.
  bool saturated_by(Index rank) const { return !has_ridge() && rank >= factor.nobs; }
  // Whether the column is constant but for rounding.
  bool is_constant(Index column) const { return is_aliased(centred_norms[column], noise[column]); }

  const Factor& factor;  // if it reads rows, only the intercept and the response are in this
  Vector shift;
  Vector scale;          // powers of two
  Vector norms;          // of the scaled columns, as shifted
  Vector centred_norms;  // the same about their means, if there is an intercept
  Vector noise;          // by design column: its tolerance times its scaled length before the shift

 private:
  void load_rows(Index first, MatrixOut block) const;
  void measure_rows(Index first, MatrixOut strip, const VectorIn& tolerance);

  const Problem* problem_ = nullptr;
  Vector root_weights_;  // if it reads rows
  double root_ridge_;
};

}  // namespace leapfit
