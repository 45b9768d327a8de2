// What a worker does with a task that has too many columns for the tree.
#include <algorithm>

#include "search/tuning.hpp"
#include "search/worker.hpp"

namespace leapfit::search {
namespace {

bool has_at_most_columns(const TermRules& rules, const Terms& terms, Index most) {
  return length(terms) <= most && length(rules.widest_columns(terms)) <= most;
}

}  // namespace

bool Worker::suits_ridge_bound(const Task& task) const {
  if (space_.curvature() == 0 || task.past_ridge_bound || task.needs_qr) return false;
  return !has_at_most_columns(space_.rules, task.free, tuning::kHandOverColumns);
}

// Without a criterion, each size has a relaxation of its own. All are solved before any is split further, so
// that a search which is stopped has a good bound on each.
void Worker::process_by_ridge_bound(Task& task) {
  if (!ridge_bound_) ridge_bound_.emplace(space_);
  std::vector<Task> children;
  do {
    Task part = task;
    if (!space_.by_criterion()) part.hi = part.lo;
    if (task.is_root) part.ridge_work_before = ridge_bound_->work();
    task.lo = part.hi + 1;
    split_by_ridge_bound(std::move(part), children);
  } while (task.open() && !shared_.stop.requested());
  if (task.open()) children.push_back(task);
  for (auto child = children.rbegin(); child != children.rend(); ++child)
    shared_.queue.push(std::move(*child));
}

// Where the ridge is too small to rule much out, the tree's enumeration is far quicker. Which is the case is
// not known beforehand, so a task is handed over once it has cost as much as that enumeration would.
bool Worker::is_due_for_tree(const Task& task, int fixed_size, bool bound_is_weak) const {
  const Index most_columns = bound_is_weak ? tuning::kWeakHandOverColumns : tuning::kHandOverColumns;
  if (has_at_most_columns(space_.rules, task.free, most_columns)) return true;
  if (!has_at_most_columns(space_.rules, task.free, kMostGramColumns)) return false;
  const auto count = static_cast<double>(task.free.size());
  double subsets = 1;
  for (int added = 0; added < task.hi - fixed_size; ++added)
    subsets *= std::max((count - added) / (added + 1), 1.0);
  const double gram = count * count * static_cast<double>(space_.factor.rows() + tuning::kGramEntryWork) / 2;
  return ridge_bound_->work() - task.ridge_work_before > gram + subsets;
}

// Likewise, a task that adds one term has each fitted once it has cost as much as that would. Returns whether
// that settled it.
bool Worker::offer_each_addition(const Task& task, int fixed_size) {
  const auto entries = static_cast<double>(length(task.free) * space_.factor.rows());
  const bool is_due = ridge_bound_->work() - task.ridge_work_before > tuning::kWorkPerFittedEntry * entries;
  if (task.hi != fixed_size + 1 || !is_due) return false;
  for (const int term : task.free) {
    if (shared_.stop.requested()) return false;
    incumbents_.offer(joined(task.fixed, {term}), fitter_);
  }
  return true;
}

// Appends what is left of the task to `children`, in the order in which to search them.
void Worker::split_by_ridge_bound(Task task, std::vector<Task>& children) {
  const int fixed_size = space_.size_of(length(task.fixed), length(space_.rules.widest_columns(task.fixed)));
  const int free_size = space_.sized_by_rank() ? space_.most_size : static_cast<int>(task.free.size());
  clip_sizes(task.lo, task.hi, fixed_size, fixed_size + free_size,
             space_.options.max_size - length(task.fixed));
  if (task.open() && task.lo == fixed_size) {
    incumbents_.offer(task.fixed, fitter_);
    ++task.lo;
  }
  if (!task.open() || offer_each_addition(task, fixed_size)) return;

  Vector limits(task.hi + 1);
  for (int size = task.lo; size <= task.hi; ++size) limits[size] = rss_limit(incumbents_.cutoff(size), 1, 0);
  RidgeBound& bound = *ridge_bound_;
  bound.solve(task, limits, shared_.stop);
  const auto norm_at = [&](int size) { return norm_bound(bound.lower_bound(size), 1, 0); };
  for (int size = task.lo; task.is_root && size <= task.hi; ++size) {
    shared_.root_bounds[size] = std::max(shared_.root_bounds[size], norm_at(size));
  }
  const auto is_closed = [&](int size) {
    if (bound.lower_bound(size) > limits[size]) return true;
    return incumbents_.at_best_ties(size, norm_at(size)) && loses_every_tie(task, fixed_size, size, {});
  };
  while (task.open() && is_closed(task.lo)) ++task.lo;
  while (task.lo < task.hi && is_closed(task.hi)) --task.hi;
  if (!task.open()) return;
  task.lower_bound = std::max(task.lower_bound, norm_at(task.hi));

  double gap = 0;
  for (int size = task.lo; size <= task.hi; ++size)
    gap = std::max(gap, limits[size] - bound.lower_bound(size));
  const bool is_weak = gap > tuning::kWeakRidgeGap * bound.marginal_price();
  const int term = bound.branching_term(task);
  const Decisions decisions = bound.decide(task, limits);
  Task rest = child_of(task, decisions.required, decisions.excluded);
  rest.past_ridge_bound = is_due_for_tree(rest, fixed_size, is_weak);
  if (rest.past_ridge_bound || !std::binary_search(rest.free.begin(), rest.free.end(), term)) {
    children.push_back(std::move(rest));
    return;
  }
  children.push_back(child_of(rest, {term}, {}));
  children.back().ridge_work_before = ridge_bound_->work();
  children.push_back(child_of(rest, {}, {term}));
}

}  // namespace leapfit::search
