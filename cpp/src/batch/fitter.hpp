// One thread's workspace for fitting parts of a problem and recording the results.
#pragma once

#include "leapfit/batch.hpp"
#include "qr/factorizer.hpp"
#include "qr/solver.hpp"

namespace leapfit {

struct Fitter {
  Fitter(const Problem& whole, const VectorIn& tolerance, Solutions& out)
      : part(whole), factorize(whole), tolerance_(tolerance), out_(out) {}

  // Makes `part` the rows from `first` up to `end`.
  const Problem& select_rows(Index first, Index end) {
    part.table.offset = first;
    part.table.rows = end - first;
    return part;
  }

  void record(Index fit, const Factor& factor) {
    if (factor.nobs == 0) return out_.record_no_rows(fit);
    solve_(factor, tolerance_, solution_);
    out_.record(fit, factor, solution_);
  }

  void fit_part(Index fit, int threads) {
    factorize(part, threads, factor_);
    record(fit, factor_);
  }

  Problem part;
  Factorizer factorize;

 private:
  const VectorIn& tolerance_;
  Solutions& out_;
  Solver solve_;
  Factor factor_;
  Solution solution_;
};

// For `threads_for`: what a fit of this many rows costs. A small one is mostly overhead.
inline double flops_of_fit(const Problem& problem, double rows) {
  const double design = problem.design();
  constexpr double kOverheadFlops = 2e4;
  return kOverheadFlops +
         2 * (rows + design) * (design + kOverheadColumns) * (2 * problem.table.cols() - design);
}

}  // namespace leapfit
