// Long lists of models on one factor: every candidate subset of terms, and the PRESS of many subsets.
//
// Both go depth first, so that a model costs one update of its parent's QR.
// Nothing is ever downdated, so errors do not grow along the way.
#pragma once

#include <optional>

#include "leapfit/ranking.hpp"
#include "leapfit/stop_token.hpp"

namespace leapfit {

// A row per model and a column per design column but the intercept.
using Membership = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Listing {
  Fits fits;
  Membership which;    // the columns of each model's terms
  Membership aliased;  // those of them that are aliased; it has no rows if no model has any
};

// Every candidate (see terms.hpp) of up to `max_size` terms, from size 0 and in dictionary order. If `terms`
// is empty, each column but the intercept is a term. O(p k) flops for each last column of a model of k, from
// p. If the rules allow more than `most_models` subsets, it returns nothing, and has fitted nothing. It
// reads `stop` every few milliseconds, and throws Stopped.
std::optional<Listing> list_subsets(const Factor& factor, const VectorIn& tolerance,
                                    const std::vector<Term>& terms, Index max_size, Index most_models,
                                    const StopToken& stop);

// For each model, the length of the weighted leave-one-out residuals: the root of PRESS. It is NaN if a row
// has a hat value of 1. `factor` is that of `problem`. A model costs O(n k) for each of its k columns that
// follow those which it shares with the model before it, so sort the models first. Aliased columns change no
// value, but a model that has one is fitted afresh, so leave them out.
Vector press_norms(const Problem& problem, const Factor& factor, const VectorIn& tolerance,
                   const Eigen::Ref<const Membership>& which, int threads);

}  // namespace leapfit
