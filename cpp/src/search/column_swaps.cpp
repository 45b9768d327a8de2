// Local search among single columns with no rules.
#include <algorithm>

#include "search/local_search.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// A move on a tableau with fewer entries than this costs less than a look at the clock.
constexpr int kEntriesWorthAPoll = 2000;

}  // namespace

// Sizes here count the free columns that are in, and a column's position is also that of its term.
class LocalSearch::ColumnSwaps {
 public:
  explicit ColumnSwaps(LocalSearch& search)
      : search_(search), space_(search.space_), gram_(search.gram_), best_(most_size() + 1) {
    best_[0] = {{}, 1, value_of(0, 1)};
  }

  void start_from_prefixes(const Terms& order) {
    Tableau path(gram_);
    for (const int term : order) {
      if (path.size() == most_size() || must_end(path)) return;
      if (!path.add(static_cast<int>(search_.root_.place_of(term))) || is_hopeless(path.size())) return;
      Tableau copy = path;
      polish(copy);
    }
  }

  // Up through the sizes and down again, from the best set of each, until a pass finds nothing.
  void run() {
    for (int round = 0; round < tuning::kMostSwapRounds; ++round) {
      Tableau tableau(gram_);
      improved_ = false;
      for (int size = 1; size <= most_size() && !is_hopeless(size) && !must_end(tableau); ++size) {
        if (!tableau.add_best()) break;
        polish(tableau);
      }
      if (round > 0 && !improved_) return;
      improved_ = false;
      for (int size = tableau.size(); size > 1 && tableau.size() > 1 && !must_end(tableau); --size) {
        tableau.remove_worst();
        polish(tableau);
      }
      if (!improved_) return;
    }
  }

  // The best sets are mostly nested. Each keeps the order of the last, so that the QR of that serves again.
  void seed() {
    const Terms& terms = search_.root_.terms;
    Terms model = space_.rules.forced();
    const Index forced = length(model);
    std::vector<int> last_seen(space_.rules.count(), -1);  // the last size that had each term
    int last_size = -1;
    for (int size = 0; size <= most_size(); ++size) {
      if (best_[size].rss == kInfinity || !is_competitive(size)) continue;
      if (size > kAlwaysSeededSize && search_.deadline_.overdue()) return;
      for (const int column : best_[size].members) {
        if (last_size < 0 || last_seen[terms[column]] != last_size) model.push_back(terms[column]);
        last_seen[terms[column]] = size;
      }
      const auto has_left = [&](int term) { return last_seen[term] != size; };
      model.erase(std::remove_if(model.begin() + forced, model.end(), has_left), model.end());
      last_size = size;
      search_.incumbents_.seed(model, search_.fitter_);
    }
  }

 private:
  struct Best {
    std::vector<int> members;  // sorted
    double rss = kInfinity;
    double value = kInfinity;
  };

  int forced_size() const { return space_.size_of(length(space_.rules.forced()), search_.root_.fixed_rank); }
  int most_size() const { return std::clamp(space_.most_size - forced_size(), 0, gram_.count()); }

  bool must_end(const Tableau& tableau) const {
    return tableau.size() * gram_.count() > kEntriesWorthAPoll && search_.hurry_.requested();
  }

  double value_of(int size, double rss) const {
    const bool too_small = space_.by_criterion() && forced_size() + size < space_.least_size;
    return too_small ? kInfinity : search_.value_of(size, {std::max(rss, 0.0), size});
  }

  // With a criterion: whether the size is among the best few.
  bool is_competitive(int size) const {
    if (!space_.by_criterion()) return true;
    const auto is_better = [&](const Best& other) { return other.value < best_[size].value; };
    return std::count_if(best_.begin(), best_.end(), is_better) < space_.options.nbest;
  }

  bool is_hopeless(int size) const {
    return space_.by_criterion() &&
           size > 2 * std::max(winning_size_, space_.least_size) + tuning::kSpareSizes;
  }

  // Swaps while that helps, and leaves the tableau at the best set of its size.
  void polish(Tableau& tableau) {
    const int size = tableau.size();
    if (size == 0) return;
    Best& best = best_[size];
    const bool seen =
        !Tableau::clearly_below(tableau.rss(), best.rss) && !Tableau::clearly_below(best.rss, tableau.rss());
    if (seen) return;
    for (int swaps = 0; swaps < size + tuning::kSpareSwaps && !must_end(tableau); ++swaps) {
      if (!tableau.swap_best()) break;
    }
    if (tableau.size() == size && Tableau::clearly_below(tableau.rss(), best.rss)) {
      best = {sorted(tableau.members()), tableau.rss(), value_of(size, tableau.rss())};
      improved_ = true;
      if (winning_size_ == 0 || best.value < best_[winning_size_].value) winning_size_ = size;
    } else if (best.rss < kInfinity) {
      tableau.move_to(best.members);
    }
  }

  LocalSearch& search_;
  const SearchSpace& space_;
  LazyGram& gram_;
  std::vector<Best> best_;  // by size
  bool improved_ = false;
  int winning_size_ = 0;  // by the criterion, among those from 1
};

void LocalSearch::swap_columns(const Terms& order) {
  ColumnSwaps swaps(*this);
  swaps.start_from_prefixes(order);
  swaps.run();
  swaps.seed();
}

}  // namespace leapfit::search
