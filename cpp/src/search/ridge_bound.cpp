#include "search/ridge_bound.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// The bound gives up this share of the size of its parts, which outweighs their rounding.
constexpr double kRidgeRoundingShare = 1e-11;

}  // namespace

RidgeBound::RidgeBound(const SearchSpace& space) : space_(space), relaxation_(space) {}

// A criterion's limit falls with the size, and its slope is what the relaxation pays for a term.
Relaxation::Budget RidgeBound::budget_of(const Task& task, const Vector& limits) const {
  Relaxation::Budget budget{task.lo - fixed_size_, task.hi - fixed_size_, 0};
  if (task.lo == task.hi) return budget;
  const int size = std::clamp(fixed_size_ + relaxation_.size_in_use(), task.lo, task.hi - 1);
  const double slope = limits[size] - limits[size + 1];
  if (slope > 0 && slope < kInfinity) budget.price = slope;
  return budget;
}

void RidgeBound::solve(const Task& task, const Vector& limits, const StopToken& stop) {
  fixed_size_ = 0;
  for (const int term : task.fixed) fixed_size_ += size_of(term);
  const auto is_closed = [&] {
    for (int size = task.lo; size <= task.hi; ++size) {
      if (lower_bound(size) <= limits[size]) return false;
    }
    return true;
  };

  relaxation_.restrict_to(task.fixed, task.free);
  for (int pass = 1;; ++pass) {
    relaxation_.descend(budget_of(task, limits), stop);
    price(task);
    if (pass >= tuning::kMostPricingPasses || is_closed() || stop.requested()) return;
    const Terms entering = underpriced_terms(task);
    if (entering.empty()) return;
    relaxation_.admit(entering);
  }
}

// Terms outside the working set are priced from the rounded columns, with their error added.
void RidgeBound::price(const Task& task) {
  const Relaxation::Dual dual = relaxation_.dual();
  const UnitColumns::Probe probe(space_.unit_columns(), dual.residual);
  const double curvature = space_.curvature();
  work_ += tuning::kRidgeTaskWork +
           static_cast<double>(length(task.free) * (space_.factor.rows() + tuning::kRidgeTermWork));
  const auto gain_of = [&](int term) {
    if (const std::optional<double> square = relaxation_.squared_slope(term)) return *square / curvature;
    double square = 0;
    for (const Index column : space_.rules.widest_columns(term)) {
      square += std::pow(std::abs(probe.product(column)) + probe.error(), 2);
    }
    return square / curvature;
  };

  const Index wanted = task.hi - fixed_size_ + 1;
  std::priority_queue<double, std::vector<double>, std::greater<>> largest;
  gains_.resize(task.free.size());
  for (Index i = 0; i < length(task.free); ++i) {
    const int size = size_of(task.free[i]);
    gains_[i] = gain_of(task.free[i]) / size;
    for (int unit = 0; unit < size && (length(largest) < wanted || gains_[i] > largest.top()); ++unit) {
      largest.push(gains_[i]);
      if (length(largest) > wanted) largest.pop();
    }
  }

  bounds_.assign(largest.size() + 1, 0);
  for (; !largest.empty(); largest.pop())
    bounds_[largest.size()] = -(1 + kRidgeRoundingShare) * largest.top();
  bounds_[0] = dual.base - kRidgeRoundingShare * (1 + std::abs(dual.base));
  for (const int term : task.fixed) bounds_[0] -= (1 + kRidgeRoundingShare) * gain_of(term);
  std::partial_sum(bounds_.begin(), bounds_.end(), bounds_.begin());
}

double RidgeBound::lower_bound(int size) const {
  const Index added = size - fixed_size_;
  return added >= 0 && added < length(bounds_) ? bounds_[added] : -kInfinity;
}

// The terms outside the working set that gain most, if they gain more than the relaxation pays for a term.
Terms RidgeBound::underpriced_terms(const Task& task) const {
  std::vector<std::pair<double, int>> found;
  for (Index i = 0; i < length(task.free); ++i) {
    if (gains_[i] > relaxation_.price() && !relaxation_.holds(task.free[i]))
      found.emplace_back(-gains_[i], task.free[i]);
  }
  const Index count = std::min(length(found), tuning::kTermsAdmitted + relaxation_.size_in_use());
  std::partial_sort(found.begin(), found.begin() + count, found.end());
  Terms terms;
  for (Index i = 0; i < count; ++i) terms.push_back(found[i].second);
  return terms;
}

// A term that is forced into or out of the best few displaces the last of them, or lets in the next.
Decisions RidgeBound::decide(const Task& task, const Vector& limits) const {
  double keep_above = -kInfinity;
  double drop_below = kInfinity;
  for (int size = task.lo; size <= task.hi; ++size) {
    if (lower_bound(size) > limits[size]) continue;
    keep_above = std::max(keep_above, limits[size] - lower_bound(size + 1));
    drop_below = std::min(drop_below, lower_bound(size - 1) - limits[size]);
  }
  Decisions decisions;
  for (Index i = 0; i < length(task.free); ++i) {
    if (gains_[i] < drop_below) {
      decisions.excluded.push_back(task.free[i]);
    } else if (gains_[i] > keep_above) {
      decisions.required.push_back(task.free[i]);
    }
  }
  return decisions;
}

int RidgeBound::branching_term(const Task& task) const {
  if (const std::optional<int> term = relaxation_.largest_free_term()) return *term;
  return task.free[std::max_element(gains_.begin(), gains_.end()) - gains_.begin()];
}

}  // namespace leapfit::search
