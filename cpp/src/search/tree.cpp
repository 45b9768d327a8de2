#include "search/tree.hpp"

#include <algorithm>

#include "search/tuning.hpp"

namespace leapfit::search {

Tree::Tree(const Shared& shared, int thread, SubsetFitter& fitter)
    : shared_(shared),
      space_(shared.space),
      thread_(thread),
      structured_(space_.structured()),
      fitter_(fitter),
      path_(space_.rules.count()),
      limits_(space_.most_size + 1),
      aggregator_(space_),
      enumerator_(space_, shared.stop),
      perspective_(space_.factor.design(), aggregator_),
      term_scores_(space_.rules.count()) {}

Tree::Level& Tree::level(int depth) {
  return depth < length(levels_) ? levels_[depth] : levels_.emplace_back();
}

void Tree::search(const Task& task) {
  std::copy(task.fixed.begin(), task.fixed.end(), path_.begin());
  root().lo = task.lo;
  root().hi = task.hi;
  scores_.resize(padded<double>(root().count));
  nodes_ = 0;
  reported_nodes_ = 0;
  wasted_fits_ = 0;
  giving_up_ = false;
  version_ = -1;
  read_cutoffs();
  visit(0);
  shared_.deadline.nodes += nodes_ - reported_nodes_;
  if (giving_up_) shared_.queue.push({task.fixed, task.free, task.lo, task.hi, task.lower_bound, true});
}

// Each turn fixes a term in, searches that child, and then drops the term.
void Tree::visit(int depth) {
  Level& here = level(depth);
  Node& node = here.node;
  while (settle_end_sizes(depth)) {
    const Branch branch = node.has_inverse ? examine_with_inverse(node) : examine_without_inverse(node);
    if (!branch) continue;
    Node& child = level(depth + 1).node;
    const int sizes = sizes_per_subtree(node);
    if (node.hi - node.lo >= sizes) {
      child.copy(node);
      child.hi = node.lo + sizes - 1;
      child.count_at_scaling *= 2;  // so that it chooses a scale for its own sizes
      node.lo = child.hi + 1;
      visit_child(depth + 1);
    } else {
      here.branch = branch;
      fix_term(node, child, *branch);
      visit_child(depth + 1);
      if (node.open()) drop_term(node, *branch);
    }
  }
}

void Tree::visit_child(int depth) {
  Level& child = levels_[depth];
  if (depth > tuning::kLeastStackDepth && (depth - 1) * child.node.bytes() > tuning::kMostStackBytes) {
    child.branch.reset();
    hand_over(depth, false);
  } else {
    visit(depth);
  }
}

// Deals with the sizes that leave no choice. Returns whether any others are open.
bool Tree::settle_end_sizes(int depth) {
  Level& here = levels_[depth];
  Node& node = here.node;
  here.branch.reset();
  // The size of an imprecise node may count an aliased column, so nothing is concluded from it.
  if (node.imprecise) hand_over(depth, false);
  const int full = node.size + node.free_size;
  clip_sizes(node.lo, node.hi, node.size, full, space_.options.max_size - node.fixed);
  if (!node.open()) return false;

  if (node.lo == node.size) {
    if (node.gram.rss <= limits_[node.lo]) offer(fixed_terms(node));
    ++node.lo;
  }
  if (node.open() && node.hi == full) {
    if (node.inverse_gram.rss <= limits_[node.hi]) offer(joined(fixed_terms(node), free_terms(node)));
    --node.hi;
  }
  ++nodes_;
  work_ += (node.count + tuning::kNodeOverheadColumns) * node.count;
  if (work_ > tuning::kWorkBetweenPolls || giving_up_ || shared_.queue.has_idle_thread()) {
    poll_and_share_work(depth);
  }
  return node.open();
}

int Tree::sizes_per_subtree(const Node& node) const {
  if (node.count > (node.has_inverse ? tuning::kOneSizeColumns : tuning::kOneSizeColumnsWithoutInverse))
    return 1;
  return node.perspective ? tuning::kSizesPerSubtree : std::numeric_limits<int>::max();
}

void Tree::fix_term(const Node& from, Node& to, int at) {
  const int term = term_at(from, at);
  to.fix(from, at);
  const auto first_new = path_.begin() + to.fixed;
  *first_new = term;
  ++to.fixed;
  if (!structured_) return;
  for (int i = to.count - 1; i >= 0; --i) {
    const int other = term_at(to, i);
    if (!space_.rules.brings(term, other)) continue;
    to.fix(to, i);
    const auto end = path_.begin() + to.fixed;
    if (std::find(first_new, end, other) != end) continue;
    *end = other;
    ++to.fixed;
  }
}

void Tree::drop_term(Node& node, int at) {
  const int term = term_at(node, at);
  node.drop(at);
  if (!structured_) return;
  for (int i = node.count - 1; i >= 0; --i) {
    if (space_.rules.brings(term_at(node, i), term)) node.drop(i);
  }
}

Terms Tree::free_terms(const Node& node, std::optional<int> dropped) const {
  Terms terms;
  for (int i = 0; i < node.count; ++i) {
    const bool gone = dropped && space_.rules.brings(term_at(node, i), term_at(node, *dropped));
    if (!gone) terms.push_back(term_at(node, i));
  }
  std::sort(terms.begin(), terms.end());
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return terms;
}

void Tree::offer(Terms terms) {
  if (shared_.incumbents.offer(std::move(terms), fitter_)) ++wasted_fits_;
  giving_up_ |= wasted_fits_ > tuning::kMostWastedFits + nodes_ / tuning::kNodesPerWastedFit;
  work_ += tuning::kWorkBetweenPolls;
  read_cutoffs();
}

// Reads the clock and the cutoffs if that is due, and gives the shallowest open levels to idle threads.
void Tree::poll_and_share_work(int depth) {
  if (work_ > tuning::kWorkBetweenPolls) {
    work_ = 0;
    read_cutoffs();
    report_progress(depth);
    if (shared_.stop.requested()) {
      for (int d = 0; d <= depth; ++d) hand_over(d, false);
    }
  }
  if (giving_up_) {
    for (int d = 0; d <= depth; ++d) levels_[d].node.close();
  }
  for (int d = 0; d < depth && shared_.queue.has_idle_thread(); ++d) hand_over(d, true);
}

void Tree::report_progress(int depth) {
  const bool due = nodes_ > reported_nodes_ + tuning::kNodesBetweenReports ||
                   levels_[depth].node.count > tuning::kAlwaysReportColumns;
  if (!due) return;
  shared_.deadline.nodes += nodes_ - reported_nodes_;
  reported_nodes_ = nodes_;
  int lo = space_.most_size;
  int hi = -1;
  for (int d = 0; d <= depth; ++d) {
    const Node& node = levels_[d].node;
    if (!node.open()) continue;
    lo = std::min(lo, node.lo);
    hi = std::max(hi, node.hi);
  }
  shared_.queue.note_open_sizes(thread_, lo, hi);
}

void Tree::read_cutoffs() {
  const int version = shared_.incumbents.version();
  if (version == version_) return;
  version_ = version;
  const Node& node = root();
  for (int size = 0; size < length(limits_); ++size) {
    limits_[size] = rss_limit(shared_.incumbents.cutoff(size), node.unit, node.margin);
  }
}

// Turns what a level has left to do into a task.
void Tree::hand_over(int depth, bool with_node) {
  auto& [node, branch] = levels_[depth];
  if (!node.open()) return;
  const double lower_bound = norm_bound(node.inverse_gram.rss, node.unit, node.margin);
  Task task{fixed_terms(node), free_terms(node, branch), node.lo, node.hi, lower_bound};
  if (with_node) {
    const auto copy = std::make_shared<Node>();
    copy->copy(node);
    if (branch) drop_term(*copy, *branch);
    task.node = copy;
  }
  shared_.queue.push(std::move(task));
  node.close();
}

void Tree::raise_root_bounds(bool strongly) {
  Node& node = root();
  const int full = node.size + node.free_size;
  const auto raise = [&](int size) {
    const double bound = norm_bound(prices_[0].lower_bound(full - size), node.unit, node.margin);
    shared_.root_bounds[size] = std::max(shared_.root_bounds[size], bound);
  };
  price_drops(node, aggregator_, prices_[0]);
  for (int size = node.lo; size <= node.hi; ++size) raise(size);
  if (!strongly) return;

  trial_.copy(node);
  perspective_.choose_scale(trial_);
  for (; trial_.open() && !shared_.stop.requested(); ++trial_.lo) {
    const double limit = rss_limit(shared_.incumbents.cutoff(trial_.lo), node.unit, node.margin);
    perspective_.price(trial_, kLowEnd, limit, prices_[0]);
    raise(trial_.lo);
  }
}

}  // namespace leapfit::search
