#include "search/tree.hpp"

#include <algorithm>
#include <utility>

namespace leapfit::search {
namespace {

constexpr Index kMostBytes = Index{1} << 28;  // in the nodes of one thread, once it has a few
constexpr int kBand = 8;

}  // namespace

Tree::Tree(const Candidates& candidates, Podium& podium, Pool& pool, Watch& watch, int worker)
    : candidates_(candidates),
      podium_(podium),
      pool_(pool),
      watch_(watch),
      worker_(worker),
      structured_(candidates.grouped || candidates.hierarchical),
      path_(candidates.term_count()),
      limits_(candidates.most_size + 1),
      pooler_(candidates),
      enumerator_(candidates, [&pool] { return pool.stopping(); }),
      perspective_(candidates.noise.size(), pooler_),
      term_scores_(candidates.term_count()) {}

Tree::Level& Tree::level(int depth) {
  return depth < length(levels_) ? levels_[depth] : levels_.emplace_back();
}

void Tree::search(const Task& task) {
  std::copy(task.fixed.begin(), task.fixed.end(), path_.begin());
  scores_.resize(padded<double>(root().count));
  nodes_ = reported_nodes_ = wasted_offers_ = 0, giving_up_ = false, version_ = -1;
  read_cutoffs();
  visit(0);
  watch_.nodes += nodes_ - reported_nodes_;
  if (giving_up_) pool_.push({task.fixed, task.free, task.lo, task.hi, task.floor, true});
}

// Each turn fixes a term in, searches that child, and then drops the term.
void Tree::visit(int depth) {
  Level& here = level(depth);
  Node& node = here.node;
  while (settle_ends(depth)) {
    const int at = node.two_sided ? look_from_above(node) : look_from_below(node);
    if (at == kLookAgain) continue;
    const bool splits_sizes = node.hi - node.lo >= band(node);
    Node& child = level(depth + 1).node;
    if (splits_sizes) {
      child.copy(node);
      child.hi = node.lo + band(node) - 1, child.tuned_count *= 2;
      node.lo = child.hi + 1;
    } else {
      fix_term(node, child, here.branch = at);
    }
    if (depth > 2 && depth * child.bytes() > kMostBytes) {
      level(depth + 1).branch = -1, hand_over(depth + 1, false);
    } else {
      visit(depth + 1);
    }
    if (!splits_sizes && node.open()) drop_term(node, at);
  }
}

// Deals with the sizes that leave no choice. Returns whether any others are open.
bool Tree::settle_ends(int depth) {
  Level& here = levels_[depth];
  Node& node = here.node;
  here.branch = -1;
  const Index terms_left = candidates_.options.max_size - node.fixed;
  const int full = node.size + node.spare;
  node.lo = std::max(node.lo, node.size);
  node.hi = std::min(node.hi, terms_left > 0 ? full : terms_left == 0 ? node.size : -1);
  if (!node.open()) return false;
  if (node.imprecise) return hand_over(depth, false), false;

  if (node.lo == node.size && node.below.rss <= limits_[node.lo++]) offer(fixed_terms(node));
  if (node.open() && node.hi == full && node.above.rss <= limits_[node.hi--]) {
    Terms terms = free_terms(node);
    terms.insert(terms.end(), path_.begin(), path_.begin() + node.fixed);
    offer(std::move(terms));
  }
  ++nodes_, work_ += (node.count + 20) * node.count;
  if (work_ > kWorkBetweenChecks || giving_up_ || pool_.hungry()) attend(depth);
  return node.open();
}

// How many sizes share a tree. The perspective bound's best scale differs from size to size. Among hundreds
// of columns each size costs many times the last. And a search that may be stopped should finish the small
// ones first.
int Tree::band(const Node& node) const {
  if (node.count > 200 || (!node.two_sided && node.count > 48)) return 1;
  const bool in_bands = node.perspective || (candidates_.options.time_limit < kInfinity && node.count > 40);
  return in_bands ? kBand : std::numeric_limits<int>::max();
}

void Tree::fix_term(const Node& from, Node& to, int at) {
  const auto fix_column = [&](const Node& source, int position) {
    const Index column = source.column(position);
    to.fix(source, position);
    if (candidates_.leads(column)) path_[to.fixed++] = candidates_.term_of(column);
  };
  const int term = term_at(from, at);
  fix_column(from, at);
  for (int i = structured_ ? to.count - 1 : -1; i >= 0; --i) {
    if (candidates_.brings(term, term_at(to, i))) fix_column(to, i);
  }
}

void Tree::drop_term(Node& node, int at) {
  const int term = term_at(node, at);
  node.drop(at);
  for (int i = structured_ ? node.count - 1 : -1; i >= 0; --i) {
    if (candidates_.brings(term_at(node, i), term)) node.drop(i);
  }
}

Terms Tree::free_terms(const Node& node, int dropped) const {
  Terms terms;
  for (int i = 0; i < node.count; ++i) {
    const bool gone = dropped >= 0 && candidates_.brings(term_at(node, i), term_at(node, dropped));
    if (!gone && candidates_.leads(node.column(i))) terms.push_back(term_at(node, i));
  }
  std::sort(terms.begin(), terms.end());
  return terms;
}

void Tree::offer(Terms terms) {
  wasted_offers_ += podium_.offer(std::move(terms));
  giving_up_ |= wasted_offers_ > 30 + nodes_ / 50;
  work_ += kWorkBetweenChecks;
  read_cutoffs();
}

// Looks up from the work: at the clock, the cutoffs and the other threads.
void Tree::attend(int depth) {
  if (work_ > kWorkBetweenChecks) {
    work_ = 0;
    read_cutoffs();
    if (nodes_ > reported_nodes_ + 1000 || levels_[depth].node.count > 100) {
      watch_.nodes += nodes_ - std::exchange(reported_nodes_, nodes_);
      int lo = candidates_.most_size, hi = -1;
      for (int d = 0; d <= depth; ++d) {
        if (const Node& node = levels_[d].node; node.open())
          lo = std::min(lo, node.lo), hi = std::max(hi, node.hi);
      }
      pool_.note_open_sizes(worker_, lo, hi);
    }
    if (pool_.stopping()) {
      for (int d = 0; d <= depth; ++d) hand_over(d, false);
    }
  }
  for (int d = 0; d <= depth && giving_up_; ++d) levels_[d].node.hi = -1;
  for (int d = 0; d < depth && pool_.hungry(); ++d) hand_over(d, true);
}

void Tree::read_cutoffs() {
  if (std::exchange(version_, podium_.version()) == version_) return;
  const Node& node = root();
  for (int size = 0; size < length(limits_); ++size) {
    const double cutoff = podium_.cutoff(size);
    limits_[size] = cutoff < 0 ? -1 : std::pow(cutoff / node.unit + node.margin, 2);
  }
}

// Turns what a level has left to do into a task.
void Tree::hand_over(int depth, bool with_node) {
  auto& [node, branch] = levels_[depth];
  if (!node.open()) return;
  const double floor = (std::sqrt(std::max(node.above.rss, 0.0)) - node.margin) * node.unit;
  Task task{fixed_terms(node), free_terms(node, branch), node.lo, node.hi, floor};
  if (with_node) {
    const auto copy = std::make_shared<Node>();
    copy->copy(node);
    if (branch >= 0) drop_term(*copy, branch);
    task.node = copy;
  }
  pool_.push(std::move(task));
  node.hi = -1;
}

}  // namespace leapfit::search
