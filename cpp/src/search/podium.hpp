// The best models so far, and the cutoffs that they set. Safe to share between threads.
//
// Models whose values differ by no more than rounding error tie. That is not a transitive relation, so when
// it decides something the outcome may depend on the order of events. The podium then reports itself
// contested, and the search starts again on one thread.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "search/candidates.hpp"

namespace leapfit::search {

class Podium {
 public:
  explicit Podium(const Candidates& candidates);
  Podium(const Podium& other);

  // Fits the subset unless it is already here. Returns whether the work was wasted on a subset that does not
  // beat the cutoff by more than rounding.
  bool offer(Terms terms);
  // Offers a fitted model as it is. Starting models are taken even if they gain less than the gap.
  void seed(Model model);

  // A subset of this size matters only if its residual is no longer than this.
  double cutoff(int size) const { return cutoffs_[size].load(std::memory_order_relaxed); }
  // Grows whenever a cutoff falls.
  int version() const { return version_.load(std::memory_order_acquire); }
  // What is minimized: the logarithm of a length, which no penalty can overflow.
  double value(int size, double norm) const;

  // Whether subsets whose residuals are at least `floor` can do no better than tie with the last place.
  bool at_best_ties(int size, double floor) const;
  // Whether such subsets, of which `first` is the earliest, lose that tie.
  bool loses_tie(int size, const Terms& first);

  bool contested() const { return contested_; }
  std::vector<Model> take_models();

 private:
  struct Entry {
    Model model;
    double value, error;
  };
  struct Outcome {
    bool placed = false, won_outright = false;
  };

  Outcome place(Model model);
  Outcome place_with_copies(Model model);
  void lower_cutoffs(int size);
  double level(int size, double norm) const;
  int slot(int size) const { return candidates_.sized_by_columns() ? 0 : size; }
  const Entry* last_place(int size) const;

  const Candidates& candidates_;
  std::vector<double> charge_, offset_;  // by size: value = charge + log(RSS + offset) / 2
  std::vector<std::vector<Entry>> ranks_;
  std::set<Indices> present_;
  std::vector<std::atomic<double>> cutoffs_;
  std::atomic<int> version_{0};
  std::atomic<bool> contested_{false};
  mutable std::mutex mutex_;
};

}  // namespace leapfit::search
