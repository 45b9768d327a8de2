// `solve` with its workspace kept, so that a run of problems of one shape and rank allocates nothing.
#pragma once

#include "leapfit/solve.hpp"

namespace leapfit {

class Solver {
 public:
  void operator()(const Factor& factor, const Indices& columns, const VectorIn& tolerance,
                  Solution& solution);

  // The same, on every design column.
  void operator()(const Factor& factor, const VectorIn& tolerance, Solution& solution);

 private:
  Index apply_rank_rule(Indices& order, Index most);

  Matrix work_, inverse_;
  Vector norms_, scale_, noise_;  // noise is tolerance times length, by column of `work_`
  Indices all_;
};

}  // namespace leapfit
