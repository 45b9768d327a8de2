// What is kept of a set of models: their weighted moments, and the heaviest few.
#pragma once

#include <cmath>
#include <map>
#include <set>

#include "models/term_rules.hpp"

namespace leapfit::averaging {

// log(exp(a) + exp(b)).
inline double log_sum(double a, double b) {
  const double larger = std::max(a, b);
  return larger == -kInfinity ? larger : larger + std::log1p(std::exp(std::min(a, b) - larger));
}

// The weight is a logarithm and all else is a mean under it, so nothing can overflow.
struct Tally {
  Tally(Index design, Index terms);

  void merge(const Tally& other);

  double log_weight = -kInfinity;
  // By design column, in the units of ModelSpace and before any shrinkage. In the intercept's place is the
  // slopes' part of the fit at the columns' means.
  Vector mean;
  Vector variance;
  double residual_variance = 0;
  Vector inclusion;  // by term
  Vector sizes;      // by number of terms
};

// The heaviest of the models that it is offered. Of equal weights it prefers the earlier terms.
class TopModels {
 public:
  struct Model {
    Terms terms;  // in increasing order
    double log_weight;
    std::int64_t offers;
  };

  explicit TopModels(Index capacity) : capacity_(capacity) {}

  // The log weight below which no offer is taken.
  double cutoff() const { return length(order_) < capacity_ ? -kInfinity : -order_.rbegin()->first; }
  void offer(const Terms& terms, double log_weight, std::int64_t times = 1);
  void merge(const TopModels& other);
  std::vector<Model> heaviest_first() const;

 private:
  Index capacity_;
  std::set<std::pair<double, Terms>> order_;  // by minus the log weight
  std::map<Terms, std::int64_t> offers_;
};

}  // namespace leapfit::averaging
