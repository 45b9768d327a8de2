// Goes through the subsets of terms that the rules allow, depth first and in dictionary order.
#pragma once

#include "models/term_rules.hpp"

namespace leapfit {

// It starts at the empty set. It also stops at sets that still lack a later term, forced or needed, since
// they lead to allowed ones.
class SubsetWalk {
 public:
  SubsetWalk(const TermRules& rules, Index max_size);

  const Terms& terms() const { return terms_; }  // in increasing order
  bool is_allowed() const { return owed_ == 0; }

  // Each moves on, or returns false at the end. `skip` passes over the sets that begin with this one.
  bool advance() { return extend(terms_.empty() ? 0 : terms_.back() + 1) || skip(); }
  bool skip();

 private:
  void trace_needs(int term, std::vector<int>& reached_from);
  bool may_enter(int term) const;
  bool extend(int first);
  void enter(int term);
  void leave();

  const TermRules& rules_;
  const Index max_size_;
  std::vector<bool> usable_;          // forced in, or free
  std::vector<Terms> earlier_needs_;  // enough of them to imply the rest
  std::vector<Terms> later_needs_;    // those that the earlier ones do not imply

  Terms terms_;
  std::vector<bool> is_in_;
  std::vector<int>
      claims_;  // a term is claimed if it is forced, and by each earlier one that is in and needs it
  Index owed_;  // the claimed terms that are not in yet
};

}  // namespace leapfit
