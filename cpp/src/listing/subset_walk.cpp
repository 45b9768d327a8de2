#include "listing/subset_walk.hpp"

namespace leapfit {

SubsetWalk::SubsetWalk(const TermRules& rules, Index max_size)
    : rules_(rules),
      max_size_(max_size),
      usable_(rules.flags_of(joined(rules.forced(), rules.free()))),
      earlier_needs_(rules.count()),
      later_needs_(rules.count()),
      is_in_(rules.count()),
      claims_(rules.count()),
      owed_(length(rules.forced())) {
  for (const int term : rules.forced()) claims_[term] = 1;
  std::vector<int> reached_from(rules.count(), -1);
  for (const int term : rules.free()) trace_needs(term, reached_from);
}

// Follows needs through later terms. An earlier term that is in has already claimed what it needs.
void SubsetWalk::trace_needs(int term, std::vector<int>& reached_from) {
  Terms pending{term};
  while (!pending.empty()) {
    const int next = pending.back();
    pending.pop_back();
    for (const Index index : rules_[next].needs) {
      const int needed = static_cast<int>(index);
      if (reached_from[needed] == term) continue;
      reached_from[needed] = term;
      if (needed < term) {
        earlier_needs_[term].push_back(needed);
      } else {
        later_needs_[term].push_back(needed);
        pending.push_back(needed);
      }
    }
  }
}

bool SubsetWalk::may_enter(int term) const {
  const Terms& needs = earlier_needs_[term];
  return usable_[term] && std::all_of(needs.begin(), needs.end(), [&](int needed) { return is_in_[needed]; });
}

// Adds the earliest term from `first` on that leaves room for those that are owed.
bool SubsetWalk::extend(int first) {
  if (length(terms_) >= max_size_) return false;
  for (int term = first; term < rules_.count(); ++term) {
    if (may_enter(term)) {
      enter(term);
      if (length(terms_) + owed_ <= max_size_) return true;
      leave();
    }
    if (claims_[term] > 0) break;  // no subset may skip it
  }
  return false;
}

bool SubsetWalk::skip() {
  while (!terms_.empty()) {
    const int last = terms_.back();
    leave();
    if (claims_[last] == 0 && extend(last + 1)) return true;
  }
  return false;
}

void SubsetWalk::enter(int term) {
  terms_.push_back(term);
  is_in_[term] = true;
  if (claims_[term] > 0) --owed_;
  for (const int later : later_needs_[term]) {
    if (claims_[later] == 0) ++owed_;
    ++claims_[later];
  }
}

void SubsetWalk::leave() {
  const int term = terms_.back();
  terms_.pop_back();
  is_in_[term] = false;
  if (claims_[term] > 0) ++owed_;
  for (const int later : later_needs_[term]) {
    --claims_[later];
    if (claims_[later] == 0) --owed_;
  }
}

}  // namespace leapfit
