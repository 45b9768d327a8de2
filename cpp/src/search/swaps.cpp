// Local search on the rows of a swept Gram matrix. Rounding can only cost it a good model, as all are fitted
// again.
#include <algorithm>
#include <numeric>

#include "qr/reflect.hpp"
#include "search/greedy.hpp"
#include "search/remainder.hpp"

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount;
constexpr double kLeastPivot = 1e-13, kMostInflation = 1e7;

// The columns of the Gram matrix of the free columns and the response, each found when it is first needed.
class Gram {
 public:
  explicit Gram(const Matrix& unit) : unit_(unit), columns_(unit.cols()) {}
  int count() const { return static_cast<int>(unit_.cols()) - 1; }

  const Vector& column(int j) {
    if (columns_[j].size() == 0) {
      const Index height = height_of(unit_.col(j));
      columns_[j].setZero(padded<double>(count() + 1));
      columns_[j].head(count() + 1).noalias() = unit_.topRows(height).transpose() * unit_.col(j).head(height);
    }
    return columns_[j];
  }

 private:
  const Matrix& unit_;
  std::vector<Vector> columns_;
};

// The symmetric sweep operator (Goodnight, 1979), kept only for the members' rows, the response's and the
// diagonal.
class Tableau {
 public:
  explicit Tableau(Gram& gram)
      : gram_(&gram),
        m_(gram.count()),
        width_(padded<double>(m_ + 1)),
        diagonal_(width_, 1),
        open_(width_, 0),
        response_(gram.column(m_).data(), gram.column(m_).data() + width_),
        pivot_(width_) {
    std::fill_n(open_.begin(), m_, 1);
  }

  const Terms& members() const { return members_; }
  int size() const { return static_cast<int>(members_.size()); }
  double rss() const { return response_[m_]; }

  bool add(int column) {
    if (!(diagonal_[column] > kLeastPivot)) return false;
    const double* g = gram_->column(column).data();
    combine_rows(rows_.data(), width_, size(), width_, [&](int i) { return g[members_[i]]; }, pivot_.data());
    for (int j = 0; j < width_; j += kStep) store(&pivot_[j], load(g + j) - load(&pivot_[j]));
    for (int i = 0; i < size(); ++i) pivot_[members_[i]] = row(i)[column];
    const double inverse = sweep(column, 1);
    members_.push_back(column), open_[column] = 0;
    rows_.resize(Index{size()} * width_);
    for (int j = 0; j < width_; j += kStep) store(row(size() - 1) + j, load(&pivot_[j]) * inverse);
    row(size() - 1)[column] = -inverse;
    return true;
  }

  void remove(int place) {
    const int column = members_[place];
    std::copy_n(row(place), width_, pivot_.data());
    if (place + 1 < size()) std::copy_n(row(size() - 1), width_, row(place));
    members_[place] = members_.back(), members_.pop_back(), open_[column] = 1;
    if (-diagonal_[column] < kMostInflation) return void(sweep(column, -1));
    const Terms rest = members_;  // sweeping back would cancel most digits
    *this = Tableau(*gram_);
    for (const int member : rest) add(member);
  }

  bool add_best() {
    const int column = best_addition(response_.data(), 0, 0, -1).first;
    return column >= 0 && add(column);
  }

  void remove_worst() {
    int worst = 0;
    for (int i = 1; i < size(); ++i) worst = cost(i) < cost(worst) ? i : worst;
    remove(worst);
  }

  bool swap_best() {
    double gain = 1e-10 * rss() + 1e-14;
    int leaving = -1, entering = -1;
    for (int i = 0; i < size(); ++i) {
      const double inverse = -1 / diagonal_[members_[i]], price = cost(i);
      const auto [column, won] = best_addition(row(i), row(i)[m_] * inverse, inverse, price + gain);
      if (column >= 0) gain = won - price, leaving = i, entering = column;
    }
    return leaving >= 0 && (remove(leaving), add(entering));
  }

  void move_to(const Terms& sorted) {
    for (int i = size() - 1; i >= 0; i = std::min(i, size()) - 1) {
      if (!std::binary_search(sorted.begin(), sorted.end(), members_[i])) remove(i);
    }
    for (const int column : sorted) open_[column] > 0 && add(column);
  }

 private:
  double* row(int place) { return &rows_[Index{place} * width_]; }
  double cost(int place) { return -std::pow(row(place)[m_], 2) / diagonal_[members_[place]]; }

  // Sweeps on the column whose row is in `pivot_`: in for a sign of 1, and out for -1.
  double sweep(int column, double sign) {
    const double inverse = 1 / diagonal_[column];
    const auto update = [&](double* entries) {
      const double times = entries[column] * inverse;
      for (int j = 0; j < width_; j += kStep)
        store(entries + j, less_product(load(entries + j), load(&pivot_[j]), times));
      entries[column] = sign * times;
    };
    for (int i = 0; i < size(); ++i) update(row(i));
    update(response_.data());
    for (int j = 0; j < width_; j += kStep) {
      store(&diagonal_[j], less_product(load(&diagonal_[j]), load(&pivot_[j]), load(&pivot_[j]) * inverse));
    }
    diagonal_[column] = -inverse;
    return inverse;
  }

  // The column that gains most, if more than `needed`, once the member whose row is `leaving` has gone.
  std::pair<int, double> best_addition(const double* leaving, double times, double inverse, double needed) {
    Doubles most = needed;
    for (int j = 0; j < width_; j += kStep) {
      const Doubles b = load(leaving + j), c = add_product(load(&response_[j]), b, times);
      const Doubles d = add_product(load(&diagonal_[j]), b, b * inverse);
      const Doubles usable = kLeastPivot < d * load(&open_[j]);
      const Doubles gain = (usable & (c * c / d)) + ((usable & 2.0) - 2.0);
      store(&pivot_[j], gain), most = max(most, gain);
    }
    if (!any(needed < most)) return {-1, 0};
    const int column = position_of_largest(pivot_.data(), m_);
    return {column, pivot_[column]};
  }

  Gram* gram_;
  int m_, width_;
  Terms members_;
  Buffer<double> rows_, diagonal_, open_, response_, pivot_;
};

class LocalSearch {
 public:
  LocalSearch(const Candidates& candidates, Podium& podium, Watch& watch)
      : candidates_(candidates),
        podium_(podium),
        watch_(watch),
        rest_(candidates, candidates.forced, candidates.free, [] { return false; }),
        gram_(rest_.unit),
        base_(candidates.size_of(candidates.forced)),
        most_(std::min(candidates.most_size - base_, gram_.count())),
        best_(most_ + 1) {
    best_[0] = {{}, 1, value(0, 1)};
  }

  void start_from(const Terms& order) {
    Tableau path(gram_);
    for (Index i = length(candidates_.forced); i < length(order) && path.size() < most_ && !expired(path);
         ++i) {
      const auto at = std::lower_bound(rest_.free.begin(), rest_.free.end(), order[i]);
      if (at == rest_.free.end() || !path.add(static_cast<int>(at - rest_.free.begin()))) break;
      if (hopeless(path.size())) break;
      Tableau copy = path;
      polish(copy);
    }
  }

  // Up through the sizes and down again, from the best set of each, until a whole round finds nothing.
  void run() {
    for (int round = 0; round < 4; ++round) {
      improved_ = false;
      Tableau tableau(gram_);
      for (int step = 0; step < most_ && !hopeless(step + 1) && !expired(tableau) && tableau.add_best();
           ++step) {
        polish(tableau);
      }
      if (round > 0 && !improved_) return;
      improved_ = false;
      for (int step = tableau.size(); step > 1 && tableau.size() > 1 && !expired(tableau); --step) {
        tableau.remove_worst(), polish(tableau);
      }
      if (!improved_) return;
    }
  }

  // The best sets are mostly nested, and one QR fits a whole run of them.
  void seed() {
    for (int first = 0, last = 0; first <= most_; first = ++last) {
      if (best_[first].rss == kInfinity || !competitive(first)) continue;
      Terms order = best_[first].members;
      for (; last < most_ && best_[last + 1].rss < kInfinity && competitive(last + 1); ++last) {
        const Terms &small = best_[last].members, &large = best_[last + 1].members;
        if (!std::includes(large.begin(), large.end(), small.begin(), small.end())) break;
        std::set_difference(large.begin(), large.end(), small.begin(), small.end(),
                            std::back_inserter(order));
      }
      for (int& term : order) term = rest_.free[term];
      order.insert(order.begin(), candidates_.forced.begin(), candidates_.forced.end());
      if (last > 32 && watch_.overdue()) return;
      seed_prefixes(candidates_, order, length(candidates_.forced) + first, podium_);
    }
  }

 private:
  struct Best {
    Terms members;  // sorted positions among the free columns
    double rss = kInfinity, value = kInfinity;
  };

  bool expired(const Tableau& tableau) {
    return tableau.size() * gram_.count() > 2000 && watch_.seeding_expired();
  }

  double value(int size, double rss) const {
    return podium_.value(base_ + size, std::sqrt(std::max(rss, 0.0)) * rest_.lengths[gram_.count()]);
  }

  // With a criterion: whether the size is among the best few, and whether it is far past the best.
  bool competitive(int size) const {
    if (!candidates_.sized_by_columns()) return true;
    Index better = 0;
    for (int other = 0; other <= most_; ++other) better += best_[other].value < best_[size].value;
    return better < candidates_.options.nbest;
  }
  bool hopeless(int size) const { return candidates_.sized_by_columns() && size > 2 * size_of_least_ + 8; }

  void polish(Tableau& tableau) {
    const int size = tableau.size();
    if (size == 0) return;
    Best& best = best_[size];
    const auto beats = [&] { return tableau.rss() < best.rss * (1 - 1e-10) - 1e-14; };
    if (!beats() && tableau.rss() <= best.rss * (1 + 1e-10) + 1e-14) return;  // it has been here before
    for (int swaps = 0; swaps < size + 20 && !expired(tableau) && tableau.swap_best();) ++swaps;
    if (tableau.size() == size && beats()) {
      best = {tableau.members(), tableau.rss(), value(size, tableau.rss())}, improved_ = true;
      std::sort(best.members.begin(), best.members.end());
      if (best.value < least_value_) least_value_ = best.value, size_of_least_ = size;
    } else if (best.rss < kInfinity) {
      tableau.move_to(best.members);
    }
  }

  const Candidates& candidates_;
  Podium& podium_;
  Watch& watch_;
  const Remainder rest_;
  Gram gram_;
  const int base_, most_;
  std::vector<Best> best_;  // by the number of free columns in
  bool improved_ = false;
  double least_value_ = kInfinity;
  int size_of_least_ = 0;
};

}  // namespace

void swap_columns(const Candidates& candidates, const Terms& order, Podium& podium, Watch& watch) {
  LocalSearch search(candidates, podium, watch);
  search.start_from(order);
  search.run();
  search.seed();
}

}  // namespace leapfit::search
