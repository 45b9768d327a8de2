// The careful part of the search. It builds each task afresh from R, settles its ties, and passes it to the
// Gram tree if that can be trusted with it. Otherwise it branches, in a way that leads towards tasks that
// can.
#pragma once

#include "search/remainder.hpp"
#include "search/tree.hpp"

namespace leapfit::search {

class Worker {
 public:
  Worker(const Candidates& candidates, Podium& podium, Pool& pool, Watch& watch, int index);

  // Takes tasks until there are none. Worker 0 gets the first, and writes a floor on each size's residual.
  void run(std::vector<double>& floors);

 private:
  void process(Task& task, std::vector<double>* floors);
  bool settle_ends(Task& task, const Terms& free);
  double floor_of(const Remainder& rest, int size);
  bool settled(const Task& task, const Remainder& rest, int size);
  int fate_of(const Remainder& rest, Index at, int size);
  void branch(const Task& task, const Remainder& rest);
  int choose_term(const Remainder& rest) const;
  Task with_terms(const Task& task, const Terms& terms) const;

  const Candidates& candidates_;
  Podium& podium_;
  Pool& pool_;
  Watch& watch_;
  const int index_;
  Tree tree_;
  Pooler pooler_;
  Prices prices_;  // the drop bound's, if the task has an inverse
};

}  // namespace leapfit::search
