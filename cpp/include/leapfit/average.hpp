// Averages over all the candidate subsets (see terms.hpp), each weighted by its prior and its fit.
//
// docs/averaging.md gives the methods and proves the bound. A call that finishes gives the same answer on any
// number of threads.
#pragma once

#include <cstdint>
#include <functional>

#include "leapfit/ranking.hpp"

namespace leapfit {

enum class AverageMethod : std::uint8_t { automatic, exact, sample };

struct AverageProgress {
  double seconds;
  std::int64_t models;
  double error;  // as proved so far, or NaN while sampling
};

struct AverageOptions {
  std::vector<Term> terms;                           // if empty, each column but the intercept is a term
  Index max_size = std::numeric_limits<int>::max();  // in terms
  Criterion criterion{Criterion::Kind::bic};         // AIC, AICc or BIC
  double g = 0;                                      // if positive, Zellner's prior replaces the criterion
  double prior = 0.5;                                // each free term's chance of being in
  bool beta_binomial = false;                        // replaces `prior`
  AverageMethod method = AverageMethod::automatic;
  double max_error = 1e-3;
  Index top_count = 100;
  std::uint64_t seed = 0;
  std::int64_t sweeps = 0;        // over all chains; 0 goes on until the standard errors are small
  double time_limit = kInfinity;  // seconds
  int threads = 1;
  // Called on the caller's thread about every 50 ms. Returning false ends the work as a time limit does.
  std::function<bool(const AverageProgress&)> keep_going;
};

struct Average {
  bool sampled = false;
  bool finished = true;
  std::int64_t models = 0;  // that were summed or drawn
  double error = kNaN;      // of an exact sum: a ceiling on the share of the weight that it left out
  double r_hat = kNaN;      // of a sample: the largest Gelman-Rubin ratio of any term

  Vector inclusion;  // by term
  Vector inclusion_std_err;
  Vector size_weights;  // by number of terms
  Vector coef;          // by design column, in the data's units and without the factor's shift
  Vector std_err;

  std::vector<Indices> top_terms;  // the heaviest models, in order
  Vector top_weights;
  Vector top_residual_norms;
  Indices top_ranks;  // without the intercept
};

// The factor has one response. Throws std::invalid_argument if no model has any weight.
Average average_subsets(const Factor& factor, const VectorIn& tolerance, const AverageOptions& options);

}  // namespace leapfit
