// The perspective relaxation of a task, by coordinate descent on a working set of terms (Hazimeh, Mazumder
// and Saab, "Sparse regression at scale", 2022). It gives the ridge bound its coefficients, and so can make
// that bound weak but never wrong.
//
// Each free term has a share z of a place in the model, for which it pays z times a price, and its ridge is
// divided by z. The price is a criterion's own, or else it is set so that the shares add up to the size.
#pragma once

#include <optional>

#include "search/search_space.hpp"
#include "search/unit_columns.hpp"

namespace leapfit::search {

class Relaxation {
 public:
  // The shares add up to between `least` and `most`. Within that range each unit of size costs `price`.
  struct Budget {
    int least;
    int most;
    double price;
  };
  struct Dual {
    Vector residual;
    double base;  // see ridge_bound.hpp
  };

  explicit Relaxation(const SearchSpace& space);

  // Starts on a task, from the coefficients of the last.
  void restrict_to(const Terms& fixed, const Terms& free);
  // Adds free terms to the working set.
  void admit(const Terms& terms);
  void descend(const Budget& budget, const StopToken& stop);

  // Works out the residual and the slopes afresh from the columns.
  Dual dual();
  // After `dual`: the sum of g_j^2 over a term's columns, if it is in the working set.
  std::optional<double> squared_slope(int term) const;

  bool holds(int term) const { return member_of_[term] >= 0; }
  double price() const { return level_ * level_; }
  // In multiply-adds, since this was made.
  double work() const { return work_; }
  // The sum of the free terms' shares, rounded.
  int size_in_use() const { return static_cast<int>(shares_ + 0.5); }
  // The undecided term with the largest coefficients, or else any such free term.
  std::optional<int> largest_free_term() const;

 private:
  enum class State { out, free, fixed };
  struct Member {
    int term;
    Index first;  // of its columns in the working set
    Index width;
    int size;
    double steepness;  // above the largest eigenvalue of its own Gram matrix, less mu
    State state;
    double share = 0;
  };

  void add_member(int term, State state);
  void evict_idle_members();
  double update(Member& member);
  void move(Index column, double change);

  const SearchSpace& space_;
  const double mu_;
  const double curvature_;

  std::vector<int> member_of_;  // by term, or -1
  std::vector<Member> members_;
  Index count_ = 0;  // of their columns
  Matrix columns_;
  Matrix gram_;  // less mu on the diagonal
  Vector coef_;
  Vector slopes_;

  double level_ = 0;   // the root of the price
  double shares_ = 0;  // their sum
  Vector step_;
  double work_ = 0;
};

}  // namespace leapfit::search
