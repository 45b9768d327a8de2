// Exact best-subset search on a factor, by branch and bound. It costs nothing in the number of rows.
//
// docs/search.md gives the method and proves its bounds. The time is exponential in the worst case. Every
// model that is returned has been fitted by QR, and a search that finishes gives the same answer on any
// number of threads.
#pragma once

#include <cstdint>
#include <functional>

#include "leapfit/solve.hpp"

namespace leapfit {

// Columns that go in or out together. Of two subsets that tie, the one with the earlier terms wins.
struct Term {
  enum class Role : std::uint8_t { free, forced_in, forced_out };
  Indices columns;     // design columns of the factor, at least one
  Indices needs = {};  // terms without which it may not enter
  Role role = Role::free;
};

enum class Method : std::uint8_t { exhaustive, forward, backward, swap };

// What to minimize, for a model of k columns on n rows.
enum class Criterion : std::uint8_t {
  none,      // RSS, for each number of terms
  penalty,   // n log RSS + parameter * k
  cp,        // RSS + 2 parameter^2 * k, where the parameter is sigma
  adjusted,  // RSS over its degrees of freedom
};

struct Progress {
  double seconds;
  std::int64_t nodes;
  Index sizes_proved, sizes;
};

struct SearchOptions {
  std::vector<Term> terms;                           // if empty, each column but the intercept is a term
  Index max_size = std::numeric_limits<int>::max();  // in terms
  Index nbest = 1;
  Criterion criterion = Criterion::none;
  double parameter = 0;
  Method method = Method::exhaustive;
  double time_limit = kInfinity;  // seconds
  double gap = 0;                 // a model is good enough if its RSS is within this fraction of the best
  int threads = 1;
  // Called on the caller's thread about every 50 ms. Returning false ends the search as a time limit does.
  std::function<bool(const Progress&)> keep_going;
};

struct Subset {
  Indices terms;        // in increasing order
  Indices columns;      // the intercept if there is one, then those of the terms in some order
  Vector centred_coef;  // by those columns, on the factor's shifted data
  double residual_norm = 0;
  double lower_bound = 0;  // no better can be had for `residual_norm` at this size and place
  bool exact = false;
};

struct SearchResult {
  std::vector<Subset> subsets;  // by size and then RSS, or by the criterion
  Indices unusable;             // terms that have an aliased column in every subset
  std::int64_t nodes = 0;
};

// The factor has one response. Throws std::invalid_argument if no subset can hold the forced terms.
SearchResult best_subsets(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options);

}  // namespace leapfit
