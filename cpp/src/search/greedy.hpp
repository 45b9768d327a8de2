// Forward and backward selection, by reflections. They respect every rule.
#pragma once

#include "leapfit/stop_token.hpp"
#include "search/projected_problem.hpp"

namespace leapfit::search {

// Each returns free terms in the order in which they enter, so that its models are the prefixes. Once `hurry`
// is requested, the remaining terms are placed by their last scores, and may be aliased or left out.
Terms forward_order(const SearchSpace& space, const ProjectedProblem& root, const StopToken& hurry);

// Returns nothing if the full model has a term that is partly aliased.
std::optional<Terms> backward_order(const SearchSpace& space, const ProjectedProblem& root,
                                    const StopToken& hurry);

}  // namespace leapfit::search
