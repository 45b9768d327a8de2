// One model that moves by a term at a time, and the weights of its neighbours.
#pragma once

#include "averaging/model_space.hpp"

namespace leapfit::averaging {

// While the model's columns are far from dependent, it keeps all the columns rotated so that the model's are
// triangular. A neighbour by one column then costs no fit. Any other is fitted by QR.
class Walker {
 public:
  explicit Walker(const ModelSpace& space) : space_(space), fitter_(space.scaled, space.rules) {}

  struct State {
    double log_weight = -kInfinity;
    // Under a hierarchy, the only way between two candidates may lead through a model that is none.
    bool candidate = false;
    bool clear = false;  // no column is near the span of those before it
  };

  void reset(const Terms& terms);
  const Terms& terms() const { return terms_; }
  const State& state() const { return state_; }
  bool has(int term) const { return is_in_[term]; }

  // The state with this free term added or dropped. It has no weight if the rules forbid that.
  State neighbour(int term);
  void flip(int term, const State& next);
  Tally tally();

 private:
  Terms flipped(int term) const;
  bool allows_flip(int term) const;
  State fitted(const Terms& terms);
  double rss() const;
  double cost_of_dropping(Index column);
  void rotate_all_in();
  void rotate_in(Index column);
  void rotate_out(Index column);

  const ModelSpace& space_;
  SubsetFitter fitter_;
  Terms terms_;  // in increasing order
  std::vector<bool> is_in_;
  State state_;
  Matrix rotated_;
  Indices order_;     // of the model's columns in the triangle
  double noise_ = 0;  // of those columns together
  Vector work_;
};

}  // namespace leapfit::averaging
