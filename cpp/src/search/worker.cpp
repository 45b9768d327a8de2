#include "search/worker.hpp"

#include <algorithm>

#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

double log10_binomial(Index count, Index chosen) {
  double sum = 0;
  for (Index i = 0; i < std::min(chosen, count / 2); ++i) {
    sum += std::log10(static_cast<double>(count - i) / static_cast<double>(i + 1));
  }
  return sum;
}

// A free term that adds nothing to the fixed ones, and is there only because another needs it.
std::optional<int> empty_term(const ProjectedProblem& problem) {
  for (Index place = 0; place < length(problem.terms); ++place) {
    if (problem.width(place) == 0) return problem.terms[place];
  }
  return std::nullopt;
}

}  // namespace

Worker::Worker(const Shared& shared)
    : shared_(shared),
      space_(shared.space),
      incumbents_(shared.incumbents),
      thread_(shared.queue.enrol()),
      fitter_(space_.factor, space_.rules),
      fixed_qr_(space_.factor),
      tree_(shared, thread_, fitter_) {}

void Worker::run() {
  while (std::optional<Task> task = shared_.queue.take(thread_)) {
    if (task->node) {
      tree_.root().copy(*task->node);
      tree_.search(*task);
      continue;
    }
    try {
      process(*task);
    } catch (const Stopped&) {
      shared_.queue.push(std::move(*task));
    }
  }
}

void Worker::process(Task& task) {
  ++shared_.deadline.nodes;
  std::vector<Terms> forbidden;
  if (!apply_rules(task, forbidden)) return;
  const bool exhaustive = space_.options.method == Method::exhaustive;
  if (!exhaustive && !space_.has_root()) return leave_unproved(task);
  if (suits_ridge_bound(task)) return process_by_ridge_bound(task);

  std::optional<ProjectedProblem> own_problem;
  if (!task.is_root || !space_.has_root() || task.free != space_.free)
    own_problem.emplace(space_, task.fixed, task.free, &fixed_qr_);
  const ProjectedProblem& problem = own_problem ? *own_problem : space_.root();
  if (problem.coding_trigger) return branch_on_coding(task, problem);
  if (problem.fixed_aliased && has_redundant_fixed_term(task)) return;
  if (problem.terms.size() < task.free.size()) {
    task.free = problem.terms;
    forbidden = space_.exchanges.forbidden_sets(task.fixed, task.free);
  }
  if (!settle_end_sizes(task, problem)) return;

  const int fixed_size = space_.size_of(length(task.fixed), problem.fixed_rank);
  const Index enough_rank = space_.rules.grouped() ? problem.count() : task.hi - fixed_size;
  const Basis basis = find_basis(problem, enough_rank, !is_few_of_many(task, problem), shared_.stop);
  task.lower_bound = std::max(task.lower_bound, basis.least_norm * problem.response_norm);
  if (!basis.wide) task.hi = std::min(task.hi, fixed_size + space_.most_added_size(task.free, basis.rank));
  if (!task.open()) return;

  Analysis analysis{problem, basis, fixed_size};
  const bool for_tree = suits_tree(task, analysis);
  if (!for_tree && basis.has_inverse())
    analysis.bound.emplace(space_, problem, basis, forbidden, task.hi - fixed_size);
  if (for_tree && (exhaustive || basis.has_inverse())) {
    tree_.root().build(space_, problem, basis, length(task.fixed), task.hi - fixed_size, shared_.stop);
  }
  if (task.is_root) raise_root_bounds(task, analysis);
  if (analysis.bound && exhaustive) tighten_block_bound(task, analysis);
  while (task.open() && is_settled(task, analysis, task.lo)) ++task.lo;
  while (task.lo < task.hi && is_settled(task, analysis, task.hi)) --task.hi;
  if (!task.open()) return;

  if (!exhaustive) {
    leave_unproved(task);
  } else if (for_tree) {
    tree_.search(task);
  } else {
    branch(task, analysis);
  }
}

// Removes the free terms that no subset of interest can have, without looking at the data. Returns whether
// any size is still open.
bool Worker::apply_rules(Task& task, std::vector<Terms>& forbidden) const {
  close_sizes_by_bound(task);
  const Index most_terms = space_.sized_by_rank() ? space_.options.max_size : task.hi;
  if (!task.open() || length(task.fixed) > most_terms) return false;
  if (length(task.fixed) == most_terms) task.free.clear();
  space_.rules.remove_orphans(task.fixed, task.free);
  for (;;) {
    forbidden = space_.exchanges.forbidden_sets(task.fixed, task.free);
    const auto smallest =
        std::min_element(forbidden.begin(), forbidden.end(),
                         [](const Terms& a, const Terms& b) { return a.size() < b.size(); });
    if (smallest == forbidden.end() || smallest->size() > 1) return true;
    if (smallest->empty()) return false;
    task.free = without(task.free, smallest->front());
  }
}

void Worker::close_sizes_by_bound(Task& task) const {
  while (task.open() && task.lower_bound > incumbents_.cutoff(task.lo)) ++task.lo;
  while (task.open() && task.lower_bound > incumbents_.cutoff(task.hi)) --task.hi;
}

// Deals with the sizes that leave no choice. Returns whether others remain.
bool Worker::settle_end_sizes(Task& task, const ProjectedProblem& problem) {
  const int fixed_size = space_.size_of(length(task.fixed), problem.fixed_rank);
  const int full_size = fixed_size + space_.size_of(length(task.free), problem.count());
  clip_sizes(task.lo, task.hi, fixed_size, full_size, space_.options.max_size - length(task.fixed));
  if (task.open() && task.lo == fixed_size) {
    incumbents_.offer(task.fixed, fitter_);
    ++task.lo;
  }
  if (task.open() && task.hi == full_size) {
    incumbents_.offer(joined(task.fixed, task.free), fitter_);
    --task.hi;
  }
  return task.open();
}

// Such a term could leave any subset of the task, so none is a candidate.
bool Worker::has_redundant_fixed_term(const Task& task) {
  if (space_.rules.recoded()) return false;
  fitter_.fit(sorted(task.fixed));
  return fitter_.redundant_term(task.free).has_value();
}

// Until every coding is known, only the RSS of the widest ones bounds the task.
void Worker::branch_on_coding(Task& task, const ProjectedProblem& problem) {
  const Basis basis = find_basis(problem, problem.count(), false, shared_.stop);
  task.lower_bound = std::max(task.lower_bound, basis.least_norm * problem.response_norm);
  if (space_.options.method != Method::exhaustive) return leave_unproved(task);
  if (!space_.sized_by_rank()) task.lo = std::max(task.lo, static_cast<int>(task.fixed.size()));
  const Index most_terms = length(task.fixed) + length(task.free);
  task.hi = std::min(task.hi, space_.size_of(most_terms, problem.fixed_rank + problem.count()));
  close_sizes_by_bound(task);
  if (task.open()) push_children(task, *problem.coding_trigger);
}

// With so few columns to add, H costs more than it saves.
bool Worker::is_few_of_many(const Task& task, const ProjectedProblem& problem) const {
  if (task.needs_qr || space_.rules.grouped()) return false;
  const int added = task.hi - space_.size_of(length(task.fixed), problem.fixed_rank);
  return (added <= 3 && problem.count() > tuning::kManyColumnsForThree) ||
         (added <= 4 && problem.count() > tuning::kManyColumnsForFour);
}

bool Worker::suits_tree(const Task& task, const Analysis& analysis) const {
  const ProjectedProblem& problem = analysis.problem;
  const Basis& basis = analysis.basis;
  if (task.needs_qr || empty_term(problem)) return false;
  if (basis.has_inverse()) return basis.dependencies.empty();
  if (is_few_of_many(task, problem) || basis.wide || problem.count() > kMostInverseColumns) return true;
  // Each dependency multiplies the tasks that branching must make to reach full rank.
  const int branched = task.hi - analysis.fixed_size - Enumerator::kMostAdded;
  const auto dependencies = static_cast<double>(problem.count() - basis.rank);
  return log10_binomial(problem.count(), branched) <
         tuning::kLogNodesWithoutDependency + tuning::kLogNodesPerDependency * dependencies;
}

void Worker::raise_root_bounds(const Task& task, const Analysis& analysis) {
  for (int size = task.lo; size <= task.hi; ++size) {
    shared_.root_bounds[size] = std::max(shared_.root_bounds[size], lower_bound(task, analysis, size));
  }
  if (analysis.bound || !analysis.basis.has_inverse()) return;
  const SearchOptions& options = space_.options;
  tree_.root().lo = task.lo;
  tree_.root().hi = task.hi;
  tree_.raise_root_bounds(options.method != Method::exhaustive || options.time_limit < kInfinity);
}

void Worker::tighten_block_bound(const Task& task, Analysis& analysis) const {
  const Vector limits = limits_of(analysis, task.lo, task.hi);
  analysis.bound->tighten_by_drops(limits);
  if (analysis.basis.dependencies.empty() || has_too_many_sizes(task, analysis)) return;
  analysis.bound->tighten_by_perspective(limits);
  analysis.bound->tighten_by_drops(limits);
}

// One dual vector serves a few sizes, or all those of a criterion.
bool Worker::has_too_many_sizes(const Task& task, const Analysis& analysis) const {
  return analysis.bound && !space_.by_criterion() && task.hi - task.lo >= tuning::kSizesPerBlockTask &&
         length(analysis.basis.dependencies) >= tuning::kManyDependencies;
}

// On the norms of the task's subsets of this size that are within its cutoff.
double Worker::lower_bound(const Task& task, const Analysis& analysis, int size) const {
  const double inherited = std::max(task.lower_bound, task.is_root ? shared_.root_bounds[size] : 0);
  if (!analysis.bound) return inherited;
  const Basis& basis = analysis.basis;
  const double rss =
      basis.least_norm * basis.least_norm + analysis.bound->least_cost(size - analysis.fixed_size);
  return std::max(inherited, norm_bound(rss, analysis.problem.response_norm, basis.margin));
}

// The cutoffs of the sizes from `lo` to `hi`, in the terms of the block bound.
Vector Worker::limits_of(const Analysis& analysis, int lo, int hi) const {
  const Basis& basis = analysis.basis;
  Vector limits = Vector::Constant(analysis.bound->most_added() + 1, -kInfinity);
  for (int size = lo; size <= hi; ++size) {
    const double limit = rss_limit(incumbents_.cutoff(size), analysis.problem.response_norm, basis.margin);
    limits[size - analysis.fixed_size] = limit - basis.least_norm * basis.least_norm;
  }
  return limits;
}

// Whether no subset of this size can take a place.
bool Worker::is_settled(const Task& task, const Analysis& analysis, int size) {
  const double bound = lower_bound(task, analysis, size);
  if (bound == kInfinity || bound > incumbents_.cutoff(size)) return true;
  if (incumbents_.at_best_ties(size, bound)) {
    const Decisions decisions =
        analysis.bound ? analysis.bound->decide(limits_of(analysis, size, size)) : Decisions{};
    return loses_every_tie(task, analysis.fixed_size, size, decisions);
  }
  if (!task.needs_qr || !incumbents_.last_place_is_uncertain(size)) return false;

  // If these subsets are as uncertain as the last place, any number of them may lie within its error. None of
  // them can be better by more than its own.
  if (bound + 2 * least_error(task, size) <= incumbents_.cutoff(size)) return false;
  incumbents_.mark_order_dependent();
  return true;
}

// No subset that ties is earlier than this one: the terms that all have, and then the first that they may.
bool Worker::loses_every_tie(const Task& task, int fixed_size, int size, const Decisions& decisions) {
  // A term adds no more to the rank than its width, so no subset of this size stops sooner.
  const auto size_of = [&](int term) { return space_.size_of(1, space_.rules.width(term)); };
  Terms earliest = joined(task.fixed, decisions.required);
  int reached = fixed_size;
  for (const int term : decisions.required) reached += size_of(term);
  const int last_known = earliest.empty() ? -1 : *std::max_element(earliest.begin(), earliest.end());
  for (const int term : task.free) {
    // With aliased columns, a subset of this rank may have room for yet more early terms.
    const bool may_be_aliased = space_.sized_by_rank() && space_.structured() && term < last_known;
    if (reached >= size && !may_be_aliased) break;
    if (contains(decisions.required, term) || contains(decisions.excluded, term)) continue;
    earliest.push_back(term);
    reached += size_of(term);
  }
  earliest = sorted(std::move(earliest));
  if (incumbents_.loses_tie(size, earliest)) return true;
  if (reached == size) incumbents_.offer(earliest, fitter_);
  return incumbents_.loses_tie(size, earliest);
}

// A floor on the error of the task's subsets that are within the cutoff. None of their coefficients can be
// further from that of the model with every term than its standard error times the root of the added RSS.
double Worker::least_error(const Task& task, int size) const {
  if (space_.factor.reads_rows() || space_.factor.has_ridge()) return 0;
  const Factor& factor = space_.factor.factor;
  Indices columns = space_.rules.columns_of(sorted(joined(task.fixed, task.free)));
  if (factor.intercept) columns.insert(columns.begin(), 0);
  if (length(columns) >= factor.nobs) return 0;
  const Solution fit = solve(factor, columns, space_.tolerance);
  if (fit.rank() < length(columns)) return 0;

  const double unit = space_.ranking.response_norm();
  const double added_rss = std::pow(incumbents_.cutoff(size), 2) - std::pow(fit.residual_norm[0] / unit, 2);
  const double reach = std::sqrt(std::max(added_rss, 0.0));
  double sum = 0;
  for (Index j = factor.intercept; j < length(columns); ++j) {
    const double least_coef = std::abs(fit.centred_coef(j, 0)) / unit - reach * fit.unit_std_err[j];
    sum += std::max(least_coef, 0.0) * safe_norm(factor.r.col(columns[j]));
  }
  return rounding_error(sum);
}

void Worker::branch(const Task& task, const Analysis& analysis) {
  if (analysis.bound) {
    const Decisions decisions = analysis.bound->decide(limits_of(analysis, task.lo, task.hi));
    if (!decisions.empty()) return shared_.queue.push(child_of(task, decisions.required, decisions.excluded));
  }
  // The trouble of a task that the tree handed back may lie with a few of its sizes.
  const bool splits_sizes = (task.needs_qr && task.lo < task.hi) || has_too_many_sizes(task, analysis);
  if (!splits_sizes) return push_children(task, branching_term(analysis));

  Task lower = child_of(task, {}, {});
  Task upper = lower;
  lower.hi = (task.lo + task.hi) / 2;
  upper.lo = lower.hi + 1;
  shared_.queue.push(std::move(upper));
  shared_.queue.push(std::move(lower));
}

// A term that keeps the task from the tree, or else the one that gains most, or the first if none gains
// anything.
int Worker::branching_term(const Analysis& analysis) const {
  constexpr double kEqualGains = 1e-9;
  const ProjectedProblem& problem = analysis.problem;
  const Basis& basis = analysis.basis;
  if (const std::optional<int> term = empty_term(problem)) return *term;
  if (analysis.bound && !basis.dependencies.empty()) return analysis.bound->branching_term();
  Index at = basis.culprit.value_or(0);
  if ((!basis.culprit || basis.wide) && problem.response_norm > space_.ranking.perfect_norm()) {
    const Vector gains = (problem.unit.leftCols(problem.count()).transpose() * problem.response()).cwiseAbs();
    const double nearly_most = gains.maxCoeff() - kEqualGains;
    at = std::find_if(gains.begin(), gains.end(), [&](double gain) { return gain >= nearly_most; }) -
         gains.begin();
  }
  return problem.terms[problem.places[at]];
}

// A method that is not exhaustive wants only the root's bounds.
void Worker::leave_unproved(const Task& task) {
  shared_.stop.request();
  shared_.queue.push(task);
}

// The child with the term is searched first.
void Worker::push_children(const Task& task, int term) {
  shared_.queue.push(child_of(task, {}, {term}));
  shared_.queue.push(child_of(task, {term}, {}));
}

Task Worker::child_of(const Task& task, const Terms& required, const Terms& excluded) const {
  Task child{task.fixed, {}, task.lo, task.hi, task.lower_bound};
  child.past_ridge_bound = task.past_ridge_bound;
  child.ridge_work_before = task.ridge_work_before;
  const std::vector<bool> is_excluded = space_.rules.flags_of(excluded);
  for (const int term : task.free) {
    const auto brings_it = [&](int other) { return space_.rules.brings(other, term); };
    const bool is_in = std::any_of(required.begin(), required.end(), brings_it);
    const bool is_out = is_excluded[term];
    if (is_in && is_out) child.hi = -1;
    if (!is_out) (is_in ? child.fixed : child.free).push_back(term);
  }
  return child;
}

}  // namespace leapfit::search
