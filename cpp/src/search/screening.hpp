// Choosing a pool of terms for local search, where there are too many to project them all.
#pragma once

#include "search/incumbents.hpp"

namespace leapfit::search {

// The free terms of the best models, and those that correlate most with a few of their residuals, with all
// that they need. It takes one pass over the rounded columns. The result is sorted.
Terms promising_terms(const SearchSpace& space, const Incumbents& incumbents);

}  // namespace leapfit::search
