// The best models so far, and the cutoffs that they set. Safe to share between threads.
//
// A model that ties with one already here takes that model's score, so the list is in a strict order. Ties
// are not transitive, though. If two scores are neither plainly equal nor plainly apart, or a tolerance lets
// the search pass over a better model, the outcome may depend on the order of events. The search then starts
// again on one thread.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string_view>
#include <unordered_set>

#include "models/subset_fitter.hpp"
#include "search/search_space.hpp"

namespace leapfit::search {

// A candidate that has been fitted by QR.
struct Model {
  Subset subset;
  int size;
  double assured_norm;  // see ranking.hpp
  Ranking::Score score;
};

class Incumbents {
 public:
  explicit Incumbents(const SearchSpace& space);
  Incumbents(const Incumbents& other);

  // Fits the subset unless it is already here or breaks a rule. Returns whether the fit was wasted on a
  // subset that does not beat the last place by more than rounding.
  bool offer(Terms terms, SubsetFitter& fitter);
  // Offers a starting model, which is taken even if it gains less than the gap. The terms obey the rules, and
  // may be in any order, so that the fitter can build on its last fit.
  void seed(const Terms& terms, SubsetFitter& fitter);
  // These two are for use between runs of the threads.
  void merge(const Incumbents& other);
  void replace_with(Incumbents&& other);

  // A subset of this size matters only if its assured norm is at most this.
  double cutoff(int size) const { return cutoffs_[size].load(std::memory_order_relaxed); }
  // Grows whenever a cutoff falls.
  int version() const { return version_.load(std::memory_order_acquire); }

  // Whether subsets whose norms are at least `lower_bound` can do no better than tie with the last place.
  bool at_best_ties(int size, double lower_bound) const;
  // Whether such subsets, of which `earliest` is the earliest, lose that tie.
  bool loses_tie(int size, const Terms& earliest) const;
  // Whether the last place is ranked by more than its own norm, as its error is so large.
  bool last_place_is_uncertain(int size) const;

  // The terms of the best model of this size, or with a criterion of any.
  std::optional<Terms> best_terms(int size) const;
  // In the order of the search's result.
  std::vector<Model> take_models();

  bool order_dependent() const { return order_dependent_; }
  void mark_order_dependent() { order_dependent_ = true; }

 private:
  struct ByPlace {
    using is_transparent = void;
    bool operator()(const Model& a, const Model& b) const;
    bool operator()(const Model& a, double value) const { return a.score.value < value; }
  };
  struct HashTerms {
    std::size_t operator()(const Terms& terms) const {
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(terms.data()), terms.size() * sizeof(int)});
    }
  };
  using Places = std::set<Model, ByPlace>;
  enum class Outcome { rejected, placed_by_tie, placed };

  bool holds(const Terms& terms) const;
  std::optional<Model> model_of(SubsetFitter& fitter) const;
  Outcome place_with_equivalents(Model model);
  Outcome place(Model model);
  void adopt_tied_score(Model& model, const Places& places);
  double ceiling(int size) const;
  double worst_value_within(const Places& places) const;
  void drop_last(Places& places);
  void lower_cutoffs(int size);
  int list_of(int size) const { return space_.by_criterion() ? 0 : size; }
  const Model* last_place(int size) const;

  const SearchSpace& space_;
  std::vector<Places> lists_;  // one for each size, or with a criterion one in all
  std::unordered_set<Terms, HashTerms> present_;
  std::vector<std::atomic<double>> cutoffs_;
  std::atomic<int> version_{0};
  std::atomic<bool> order_dependent_{false};
  mutable std::mutex mutex_;
};

}  // namespace leapfit::search
