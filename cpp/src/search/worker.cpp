#include "search/worker.hpp"

#include <algorithm>
#include <utility>

namespace leapfit::search {
namespace {

double log_binomial(Index count, Index chosen) {
  double sum = 0;
  for (Index i = 0; i < std::min(chosen, count / 2); ++i)
    sum += std::log10(static_cast<double>(count - i) / (i + 1));
  return sum;
}

// With so few columns to add, the side from above costs more than it saves.
bool is_few_of_many(int added, Index columns) {
  return (added <= 4 && columns > 150) || (added <= 3 && columns > 64);
}

// The largest size that these terms can have in `rank` columns.
int most_within_rank(const Candidates& candidates, const Terms& terms, Index rank) {
  std::vector<int> widths;  // of each unit of size
  for (const int term : terms) {
    widths.insert(widths.end(), candidates.size_of(term), candidates.width(term) / candidates.size_of(term));
  }
  std::sort(widths.begin(), widths.end());
  int size = 0;
  while (size < length(widths) && (rank -= widths[size]) >= 0) ++size;
  return size;
}

Terms joined(const Terms& first, const Terms& second) {
  Terms both = first;
  both.insert(both.end(), second.begin(), second.end());
  std::sort(both.begin(), both.end());
  return both;
}

}  // namespace

Worker::Worker(const Candidates& candidates, Podium& podium, Pool& pool, Watch& watch, int index)
    : candidates_(candidates),
      podium_(podium),
      pool_(pool),
      watch_(watch),
      index_(index),
      tree_(candidates, podium, pool, watch, index),
      pooler_(candidates) {}

void Worker::run(std::vector<double>& floors) {
  for (bool first = index_ == 0; std::optional<Task> task = pool_.take(index_); first = false) {
    try {
      if (!task->node) {
        process(*task, first ? &floors : nullptr);
        continue;
      }
      tree_.root().copy(*task->node);
      tree_.search(*task);
    } catch (const Stopped&) {
      pool_.push(std::move(*task));
    }
  }
}

void Worker::process(Task& task, std::vector<double>* floors) {
  ++watch_.nodes;
  candidates_.remove_orphans(task.fixed, task.free);
  if (!settle_ends(task, task.free)) return;
  if (task.fixed != candidates_.forced && candidates_.aliased(task.fixed)) return;
  Remainder rest(candidates_, task.fixed, task.free, [&] { return pool_.stopping(); });
  for (const int term : std::exchange(task.free, rest.free)) {
    const bool spanned = !std::binary_search(rest.free.begin(), rest.free.end(), term);
    if (spanned && candidates_.options.nbest == 1 && candidates_.has_earlier_basis(task.fixed, term)) return;
  }
  if (!settle_ends(task, task.free)) return;

  const int size = candidates_.size_of(task.fixed);
  const Index m = length(rest.columns);
  const bool few_of_many = is_few_of_many(task.hi - size, m) && !task.wary && !candidates_.grouped;
  rest.analyse(candidates_.grouped ? m : task.hi - size, !few_of_many);
  task.floor = std::max(task.floor, rest.floor);
  task.hi = std::min(task.hi, size + most_within_rank(candidates_, task.free,
                                                      std::min(rest.rank, candidates_.most_columns)));

  Node& root = tree_.root();
  const auto fill = [&] {
    rest.fill(root, task.hi - size);
    root.fixed = static_cast<int>(task.fixed.size()), root.size = size;
  };
  const bool two_sided = rest.inverse.size() > 0;
  if (two_sided) fill(), price_drops(root, pooler_, prices_, true);
  for (int k = task.lo; floors && k <= task.hi; ++k) (*floors)[k] = floor_of(rest, k);
  while (task.lo <= task.hi && settled(task, rest, task.lo)) ++task.lo;
  while (task.lo < task.hi && settled(task, rest, task.hi)) --task.hi;
  if (task.lo > task.hi) return;

  const bool heuristic = candidates_.options.method != Method::exhaustive;
  root.lo = task.lo, root.hi = task.hi;
  if (floors && two_sided && (heuristic || candidates_.options.time_limit < kInfinity))
    tree_.raise_floors(*floors);
  if (heuristic) return pool_.push(task), pool_.close();

  // Each dependency multiplies the tasks that branching must make to reach full rank.
  const bool cheaper_from_below = log_binomial(m, task.hi - size - Enumerator::kMostAdded) <
                                  0.3 * static_cast<double>(m - rest.rank) + 0.5;
  const bool from_below = few_of_many || rest.wide || m > Prices::kMostColumns || cheaper_from_below;
  if (task.wary || !(two_sided || from_below)) return branch(task, rest);
  if (!two_sided) fill(), root.lo = task.lo, root.hi = task.hi;
  tree_.search(task);
}

// Deals with the sizes that leave no choice, or that the task's floor rules out. Returns whether others
// remain.
bool Worker::settle_ends(Task& task, const Terms& free) {
  const int size = candidates_.size_of(task.fixed), full = size + candidates_.size_of(free);
  const Index terms_left = candidates_.options.max_size - length(task.fixed);
  task.lo = std::max(task.lo, size);
  task.hi = std::min(task.hi, terms_left > 0 ? full : terms_left == 0 ? size : -1);
  while (task.lo <= task.hi && task.floor > podium_.cutoff(task.lo)) ++task.lo;
  while (task.lo <= task.hi && task.floor > podium_.cutoff(task.hi)) --task.hi;
  if (task.lo <= task.hi && task.lo == size) ++task.lo, podium_.offer(task.fixed);
  if (task.lo <= task.hi && task.hi == full) --task.hi, podium_.offer(joined(task.fixed, free));
  return task.lo <= task.hi;
}

double Worker::floor_of(const Remainder& rest, int size) {
  if (rest.inverse.size() == 0) return rest.floor;
  const Node& root = tree_.root();
  const double rss = std::max(prices_.floor(root.size + root.spare - size), 0.0);
  return std::max(rest.floor, (std::sqrt(rss) - root.margin) * root.unit);
}

// Whether no subset of this size can take a place, by its RSS or by winning a tie.
bool Worker::settled(const Task& task, const Remainder& rest, int size) {
  const double floor = std::max(task.floor, floor_of(rest, size));
  if (floor > podium_.cutoff(size)) return true;
  if (!podium_.at_best_ties(size, floor)) return false;

  // No subset that ties is earlier than this one: the terms that it cannot do without, then the first that it
  // can use.
  Terms first = task.fixed, usable;
  for (Index j = 0; j < length(rest.columns); ++j) {
    if (!candidates_.leads(rest.columns[j])) continue;
    const int term = candidates_.term_of(rest.columns[j]), fate = fate_of(rest, j, size);
    if (fate >= 0) (fate > 0 ? first : usable).push_back(term);
  }
  int reached = candidates_.size_of(first);
  for (auto term = usable.begin(); term != usable.end() && reached < size; ++term) {
    first.push_back(*term), reached += candidates_.size_of(*term);
  }
  std::sort(first.begin(), first.end());
  if (podium_.loses_tie(size, first)) return true;
  if (reached == size) podium_.offer(first);
  return podium_.loses_tie(size, first);
}

// 1 if no subset of this size makes the cutoff without the column, -1 if none does with it, and otherwise 0.
int Worker::fate_of(const Remainder& rest, Index at, int size) {
  if (rest.inverse.size() == 0) return 0;
  const Node& root = tree_.root();
  const double limit = std::pow(podium_.cutoff(size) / root.unit + root.margin, 2),
               price = prices_.values()[at];
  const int dropped = root.size + root.spare - size;
  const double alone = std::pow(root.above.products[at] * root.weights[at], 2);
  if (price > prices_.dear(dropped, limit) || root.above.rss + alone > limit) return 1;
  return price < prices_.cheap(dropped, limit) ? -1 : 0;
}

void Worker::branch(const Task& task, const Remainder& rest) {
  Terms vital;
  for (Index j = 0; j < length(rest.columns); ++j) {
    int size = task.lo;
    while (size <= task.hi && fate_of(rest, j, size) > 0) ++size;
    if (size > task.hi) vital.push_back(candidates_.term_of(rest.columns[j]));
  }
  if (!vital.empty()) return pool_.push(with_terms(task, vital));

  Task other{task.fixed, task.free, task.lo, task.hi, task.floor};
  if (task.wary && task.lo < task.hi) {  // the trouble may lie with a few sizes
    Task lower = other;
    lower.hi = (task.lo + task.hi) / 2, other.lo = lower.hi + 1;
    return pool_.push(std::move(other)), pool_.push(std::move(lower));
  }
  const int term = choose_term(rest);
  other.free.erase(std::find(other.free.begin(), other.free.end(), term));
  pool_.push(std::move(other));
  pool_.push(with_terms(task, {term}));
}

// A column that spoils the conditioning, or else the one that gains most, or the first if none gains
// anything.
int Worker::choose_term(const Remainder& rest) const {
  const Index m = length(rest.columns);
  Index at = std::max<Index>(rest.dependent, 0);
  if ((rest.dependent < 0 || rest.wide) && rest.lengths[m] > candidates_.perfect_norm) {
    const Vector gains = (rest.unit.leftCols(m).transpose() * rest.unit.col(m)).cwiseAbs();
    const double nearly_most = gains.maxCoeff() - 1e-9;
    for (at = 0; gains[at] < nearly_most;) ++at;
  }
  return candidates_.term_of(rest.columns[at]);
}

Task Worker::with_terms(const Task& task, const Terms& terms) const {
  Task child{task.fixed, {}, task.lo, task.hi, task.floor};
  for (const int other : task.free) {
    const bool in =
        std::any_of(terms.begin(), terms.end(), [&](int term) { return candidates_.brings(term, other); });
    (in ? child.fixed : child.free).push_back(other);
  }
  return child;
}

}  // namespace leapfit::search
