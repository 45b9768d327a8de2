// Long lists of models on one factor: every admissible subset of terms, and the PRESS of many subsets.
//
// Both walk depth first, so that a model costs one update of its parent's QR.
// Nothing is ever downdated, so errors do not grow along the walk.
#pragma once

#include <functional>
#include <optional>

#include "leapfit/search.hpp"

namespace leapfit {

// A row per model and a column per design column but the intercept.
using Membership = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A term whose columns may depend on the earlier terms of the model, as the coding of a factor does.
struct ListedTerm {
  std::vector<Indices> codings;   // design columns; bit i of the position is set if switch i is
  std::vector<Indices> switches;  // each is set if none of its terms, which are earlier ones, is in
  Indices needs;                  // every term without which it may not enter, directly or not
  Term::Role role = Term::Role::free;
};

struct Listing {
  Indices sizes;  // in terms
  Membership which;
  Vector residual_norms;
};

// Every subset of up to `max_size` terms that obeys their rules and has no aliased column, from size 0 and in
// dictionary order. O(p k) flops for each last column of a model of k, from p. If the rules allow more than
// `most_models`, it returns nothing, and has fitted nothing. `poll` is called every few ms, and may throw.
std::optional<Listing> list_subsets(const Factor& factor, const VectorIn& tolerance,
                                    const std::vector<ListedTerm>& terms, Index max_size, Index most_models,
                                    const std::function<void()>& poll);

// For each model, the length of the weighted leave-one-out residuals: the root of PRESS. It is NaN if a row
// has a hat value of 1. `factor` is that of `problem`. A model costs O(n k) for each of its k columns that
// follow those which it shares with the model before it, so sort the models first.
Vector press_norms(const Problem& problem, const Factor& factor, const VectorIn& tolerance,
                   const Eigen::Ref<const Membership>& which, int threads);

}  // namespace leapfit
