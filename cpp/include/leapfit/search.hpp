// Exact best-subset search on a factor, by branch and bound. It costs nothing in the number of rows.
//
// docs/search.md gives the method and proves its bounds. terms.hpp says which subsets are candidates, and
// ranking.hpp which are best. The time is exponential in the worst case. Every model that is returned has
// been fitted by QR, and a search that finishes gives the same answer on any number of threads.
#pragma once

#include <cstdint>
#include <functional>

#include "leapfit/ranking.hpp"

namespace leapfit {

enum class Method : std::uint8_t { exhaustive, forward, backward, swap };

struct Progress {
  double seconds;
  std::int64_t nodes;
  Index sizes_proved;
  Index sizes;
};

struct SearchOptions {
  std::vector<Term> terms;                           // if empty, each column but the intercept is a term
  Index max_size = std::numeric_limits<int>::max();  // in terms
  Index min_size = 0;                                // in terms; only for a search by size or with l0
  Index nbest = 1;
  Criterion criterion;
  double within = kInfinity;  // with a criterion: keep only the models that are within this of the best
  // Adds ridge * sum (s_j b_j)^2 to the RSS, where s_j is the centred norm of column j. The criterion's kind
  // must then be rss or l0.
  double ridge = 0;
  std::vector<Indices> first_models;  // sets of terms to start from, besides those that the search finds
  Method method = Method::exhaustive;
  double time_limit = kInfinity;  // seconds
  double gap = 0;                 // a model is good enough if its RSS is within this fraction of the best
  int threads = 1;
  bool starting_models = true;  // tests turn them off, since a good first model hides a bound that is wrong
  // Called on the caller's thread about every 50 ms. Returning false ends the search as a time limit does.
  std::function<bool(const Progress&)> keep_going;

  // If not empty, the largest residual norm of interest at each size, or with a criterion at each rank.
  std::vector<double> ceilings;
  bool equivalents = true;  // whether to list the subsets that only repeat the span of an earlier one
};

struct SearchResult {
  std::vector<Subset> subsets;  // by size from 1 and then best first, or by the criterion from size 0
  Vector shift;  // of each design column and the response, to which the subsets' coefficients refer
  std::int64_t nodes = 0;
};

// The factor has one response. Throws std::invalid_argument if the rules admit no subset.
SearchResult best_subsets(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options);

// The same from the rows, for so many columns that their factor would take too much time or memory. It reads
// them in place, and holds a copy of 16 bits a value. The criterion's kind is rss or l0. Throws BadValue.
SearchResult best_subsets(const Problem& problem, const VectorIn& tolerance, const SearchOptions& options);

}  // namespace leapfit
