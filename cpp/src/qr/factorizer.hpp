// `factorize` with its workspace kept, so that a run of small problems of one width allocates nothing.
#pragma once

#include "leapfit/factor.hpp"
#include "qr/qr_updater.hpp"

namespace leapfit {

class Factorizer {
 public:
  // For problems with the columns of this one, and no more rows.
  explicit Factorizer(const Problem& largest)
      : updater_(largest.table.rows, largest.design(), largest.table.cols()) {}

  void operator()(const Problem& problem, int threads, Factor& factor);

  // Folds a few rows straight into a factor, which keeps its shift. Returns false, having changed nothing, if
  // that would cost digits or range: then the rows need a factor of their own, and `merge`.
  bool extend(Factor& factor, const Problem& more);

 private:
  void find_centre(const Problem& problem, double mean_weight, Vector& centre);

  QrUpdater updater_;
  Table sample_;
  Matrix sample_values_;
};

}  // namespace leapfit
