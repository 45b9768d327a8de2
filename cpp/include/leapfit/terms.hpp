// The terms that subsets are made of, and the fit of one subset.
//
// A set of terms means the least-squares fit of their columns in the order of the terms, under the rank rule
// of solve.hpp, aliased columns and all. It is a candidate if it obeys the rules, unless one of its terms
// could leave it, within the rules, without changing its span.
#pragma once

#include <cstdint>

#include "leapfit/types.hpp"

namespace leapfit {

// Design columns that go in or out together.
struct Term {
  enum class Role : std::uint8_t { free, forced_in, forced_out };

  // Most terms have one coding: their columns. A term that holds a factor may have more, as its columns can
  // depend on the other terms of the model. Bit i of the position is set if switch i is, and setting a switch
  // only widens the span. Codings may share columns, but terms may not.
  std::vector<Indices> codings;
  std::vector<Indices> switches = {};  // each is set if none of its terms, which are earlier ones, is in
  Indices needs = {};                  // terms without which it may not enter; what they need is implied
  Role role = Role::free;              // a forced term brings those that it needs
};

struct Subset {
  Indices terms;              // in increasing order
  Indices columns;            // the intercept if there is one, and the terms' columns that are not aliased
  Indices aliased;            // their other columns
  Vector centred_coef;        // by `columns`, on the factor's shifted data
  double residual_norm = 0;   // the root of the RSS
  double objective_norm = 0;  // the root of the RSS plus any ridge and l0
  double error = 0;           // how far rounding may have moved that: see ranking.hpp
  double lower_bound = 0;     // on the objective norm of whichever candidate deserves this place
  bool exact = false;         // it is proved to deserve its place
};

}  // namespace leapfit
