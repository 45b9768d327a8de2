// Searches that prove nothing. They are methods in their own right, and give the exact search its first
// cutoffs.
#pragma once

#include "search/podium.hpp"
#include "search/pool.hpp"

namespace leapfit::search {

// Each takes the best term, or removes the worst, until none is left, by reflections. They respect every
// rule. `hurry` is asked at each step. Once it says so, the remaining terms are taken in the order of their
// last scores, and may be aliased, so the forward order then has some to spare.
Terms forward_order(const Candidates& candidates, const std::function<bool()>& hurry);
Terms backward_order(const Candidates& candidates, const std::function<bool()>& hurry);

// Swaps one term for another while that helps, from each prefix of `order`. For terms with rules; O(k^3 p) a
// swap.
void swap_terms(const Candidates& candidates, const Terms& order, Podium& podium, Watch& watch);

// Adds, drops and swaps single columns until no size improves, in O(k p) a move. If `order` is not empty, it
// also starts from each of its prefixes.
void swap_columns(const Candidates& candidates, const Terms& order, Podium& podium, Watch& watch);

// Seeds the podium with each prefix of `order` from `shortest` terms on. Returns false if an aliased column
// ended them early.
bool seed_prefixes(const Candidates& candidates, const Terms& order, Index shortest, Podium& podium);

}  // namespace leapfit::search
