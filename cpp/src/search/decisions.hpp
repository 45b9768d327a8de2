#pragma once

#include "models/term_rules.hpp"

namespace leapfit::search {

// What a bound shows about a task: the free terms that every subset within the cutoffs has, and that none
// has.
struct Decisions {
  Terms required;
  Terms excluded;

  bool empty() const { return required.empty() && excluded.empty(); }
};

}  // namespace leapfit::search
