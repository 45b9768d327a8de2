// The responses for which a search would have chosen the same model, along the line that moves one estimate.
//
// Inference after selection truncates the estimate's normal law to them (Lee, Sun, Sun and Taylor, "Exact
// post-selection inference, with application to the lasso", 2016). docs/selective-inference.md proves that
// no rival model is missed.
#pragma once

#include "leapfit/search.hpp"
#include "leapfit/stop_token.hpp"

namespace leapfit {

// An interval of changes to an estimate, in its standard errors. The ends may be infinite.
struct Stretch {
  double from;
  double to;
};

// For each of `columns` but the intercept, the stretches on which the search still chooses this model, in
// order. One of them holds 0. They are exact for changes of up to that column's entry in `reaches`, and
// may be too wide beyond. A reach of 0 costs nothing.
//
// The model is the best by the criterion of `options`, and is not a perfect fit. It has `terms` terms, and
// `columns` are those of Subset. Standard errors are for this `sigma`. Of `options` it reads the terms,
// max_size, criterion and threads. Each column usually costs one search. Throws std::length_error if too many
// models nearly tie, and Stopped.
std::vector<std::vector<Stretch>> selection_stretches(const Factor& factor, const VectorIn& tolerance,
                                                      const SearchOptions& options, const Indices& columns,
                                                      Index terms, double sigma,
                                                      const std::vector<double>& reaches,
                                                      const StopToken& stop);

}  // namespace leapfit
