// What the tree does at one node: which bounds it tries, in what order, and where it branches. The thresholds
// here were set by timing. They decide how much work a proof takes, and cannot change an answer.
#include <algorithm>
#include <utility>

#include "search/tree.hpp"

namespace leapfit::search {
namespace {

constexpr int kStep = Doubles::kCount;

}  // namespace

int Tree::look_from_above(Node& node) {
  if (!node.perspective) {
    price_drops(node, pooler_, prices_[0]);
    trim(node, prices_[0]);
  }
  // A small enumeration is cheaper than the perspective bound.
  const int cheaply = !node.perspective || node.count <= 50 ? 3 : 2;
  if (const int at = enumerate(node, cheaply); at != kUndecided) return at;
  if (node.perspective) trim_by_perspective(node);
  if (node.open() && tune_if_worthwhile(node)) return kLookAgain;
  if (!node.open() || fix_by_prices(node)) return kLookAgain;
  if (const int at = enumerate(node, Enumerator::kMostAdded); at != kUndecided) return at;
  return choose_branch(node);
}

int Tree::look_from_below(Node& node) {
  const int m = node.count, added = node.lo - node.size;
  const bool single_columns = node.spare == m;
  const bool enumerable = Enumerator::can_add(node, added);
  if (single_columns && added > 2 && m > 48) {
    const int promising = count_promising(node, added, node.below.rss - limits_[node.lo], scores_);
    if (promising == 0) return ++node.lo, kLookAgain;
    if (!enumerable || 40 * promising < m) {
      for (int i = 0; i < m; ++i) {
        const double gain = std::pow(node.below.products[i] * node.weights[i], 2);
        scores_[i] = node.weights[i] == 0 ? kInfinity : std::min(scores_[i], 20 * gain);
      }
      return static_cast<int>(std::max_element(scores_.data(), scores_.data() + m) - scores_.data());
    }
  }
  if (!enumerable) return choose_branch(node);
  const int at = enumerate(node, added);
  return at == kUndecided ? kLookAgain : at;
}

// Closes the lowest sizes by enumeration, as far as it goes.
int Tree::enumerate(Node& node, int most_added) {
  for (; node.open(); ++node.lo) {
    const int added = node.lo - node.size;
    if (added > most_added || !Enumerator::can_add(node, added)) return kUndecided;
    if (added == 3) work_ += Index{node.count} * node.count * node.count / 16;
    const int at = enumerator_.doubt(node, added, node.below.rss - limits_[node.lo]);
    if (at != Enumerator::kNone) return at;
    for (const auto& suspect : enumerator_.suspects()) {
      Terms terms = fixed_terms(node);
      for (int k = 0; k < added; ++k) terms.push_back(term_at(node, suspect[k]));
      // Where sizes count columns, a suspect may have several of one term, or only part of it.
      std::sort(terms.begin(), terms.end());
      terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
      if (candidates_.size_of(terms) == node.lo) offer(std::move(terms));
    }
  }
  return kLookAgain;
}

void Tree::trim(Node& node, const Prices& prices) const {
  while (node.open() && room(node, prices, node.lo) < 0) ++node.lo;
  while (node.open() && room(node, prices, node.hi) < 0) --node.hi;
}

void Tree::trim_by_perspective(Node& node) {
  for (int end = 0; end < 2; ++end) {
    const int& size = end ? node.hi : node.lo;
    for (int before = -1; (end ? Perspective::prices_both_ends(node) : node.open()) && size != before;) {
      perspective_.price(node, end, limits_[before = size], prices_[end]);
      trim(node, prices_[end]);
    }
  }
}

// The perspective bound gains most from a fresh scale when the node has shrunk and much is left to prove. It
// is kept for the subtree only if it is well ahead of the drop bound, which costs far less.
bool Tree::tune_if_worthwhile(Node& node) {
  if (limits_[node.lo] == kInfinity) return false;
  const bool was_on = node.perspective;
  const int middle = (node.lo + node.hi) / 2;
  if (was_on) {
    const bool shrunk = node.count >= 25 && node.count <= 0.87 * node.tuned_count;
    if (!shrunk || room(node, prices_[0], node.lo) < 0.17 * std::pow(node.levels[0], 2)) return false;
  } else {
    if (node.tuned_count > 0 && node.count > 0.85 * node.tuned_count) return false;
    const int dropped = node.size + node.spare - middle;
    const double dearest = prices_[0].floor(dropped) - prices_[0].floor(dropped - 1);
    if (room(node, prices_[0], middle) < (node.tuned_count > 0 ? 15 : 16.0 / node.count) * dearest)
      return false;
  }
  work_ += kWorkBetweenChecks;
  perspective_.tune(node);

  const int lo = std::exchange(node.lo, middle);
  perspective_.price(node, 0, limits_[middle], prices_[0]);
  node.lo = lo;
  price_drops(node, pooler_, prices_[1]);
  const double rival = std::max(room(node, prices_[1], middle), 0.0);
  // A small lead is worth more in a large subtree.
  node.perspective = room(node, prices_[0], middle) <= ((was_on ? 0.9 : 0.75) + 0.004 * node.count) * rival;
  node.coupling_valid = !node.perspective;  // so that nothing is spent on keeping it
  return true;
}

// Fixes in the terms that every open size needs, and drops those that none can use. Returns whether there
// were any.
bool Tree::fix_by_prices(Node& node) {
  const int full = node.size + node.spare, m = node.count;
  double dear[2] = {-kInfinity, -kInfinity}, cheap[2] = {kInfinity, kInfinity}, highest = 0;
  const int second = node.perspective && Perspective::prices_both_ends(node);
  for (int size = node.lo; size <= node.hi; ++size) {
    const int by = second && room(node, prices_[1], size) < room(node, prices_[0], size);
    dear[by] = std::max(dear[by], prices_[by].dear(full - size, limits_[size]));
    cheap[by] = std::min(cheap[by], prices_[by].cheap(full - size, limits_[size]));
    highest = std::max(highest, limits_[size]);
  }
  if (!node.perspective) cheap[0] = -kInfinity;  // the drop bound rules out too few to repay the updates
  Doubles found = 0.0;
  for (int j = 0; j < m; j += kStep) {
    const Doubles first = load(prices_[0].values() + j), other = load(prices_[second].values() + j);
    const Doubles beta = load(node.above.products + j);
    const Doubles vital = load(node.above.diagonal + j) * (highest - node.above.rss) < beta * beta;
    const Doubles needed = ((dear[0] < first) & (dear[1] < other)) | vital;
    const Doubles useless = (first < cheap[0]) & (other < cheap[1]);
    const Doubles fate = ((needed & 2.0) - (useless & 1.0)) * load(node.live + j);
    store(&scores_[j], fate), found |= fate;
  }
  if (!any(0.0 < abs(found))) return false;

  if (structured_) {  // a term takes others with it, which moves the columns
    for (int i = 0; i < m; ++i) term_scores_[term_at(node, i)] = 0;
    for (int i = 0; i < m; ++i) term_scores_[term_at(node, i)] += scores_[i];
  }
  for (int i = m - 1; i >= 0 && node.size <= node.hi; i = std::min(i, node.count) - 1) {
    const double fate = structured_ ? term_scores_[term_at(node, i)] : scores_[i];
    if (fate != 0) fate > 0 ? fix_term(node, node, i) : drop_term(node, i);
  }
  return node.count < m;
}

// The best column to branch on is dear to drop, and also holds back the prices of others.
int Tree::choose_branch(Node& node) {
  const int m = node.count;
  for (int j = 0; j < m; j += kStep) {
    const Doubles c = load(node.below.products + j),
                  gain = c * c / max(load(node.below.diagonal + j), node.shift);
    Doubles score = gain;
    if (node.perspective) {
      const Doubles inverse = 1.0 / load(node.above.diagonal + j), beta = load(node.above.products + j);
      const Doubles relaxed = load(perspective_.coefficients(0) + j) * inverse;
      score = relaxed * relaxed * sqrt(add_product(gain, beta, beta * inverse));
    } else if (node.two_sided) {
      const Doubles z = load(node.above.products + j) * load(node.weights + j),
                    both = add_product(gain, z, z);
      score = abs(z) * load(node.coupling + j) * load(node.coupling + j) * both * sqrt(both);
    }
    store(&scores_[j], score + (load(node.live + j) - 1.0));
  }
  if (structured_) {  // to drop a term is to drop all its columns, and the terms that need it
    for (int i = 0; i < m; ++i) term_scores_[term_at(node, i)] = 0;
    for (int i = 0; i < m; ++i) {
      term_scores_[term_at(node, i)] += scores_[i];
      for (const Index needed : candidates_.needs(term_at(node, i))) term_scores_[needed] += scores_[i];
    }
    for (int i = 0; i < m; ++i) scores_[i] = term_scores_[term_at(node, i)];
  }
  const bool much_to_prove =
      node.perspective && room(node, prices_[0], node.lo) > 9 * std::pow(node.levels[0], 2);
  const bool children_have_choices = node.lo > node.size + 2 && node.hi < node.size + node.spare - 2;
  const bool by_trial = much_to_prove && children_have_choices && !structured_ && m >= 36 && m <= 100;
  return by_trial ? try_branches(node) : position_of_largest(scores_.data(), m);
}

// High in a large tree, it pays to bound both children of each of the best few columns.
int Tree::try_branches(const Node& node) {
  constexpr int kTrials = 8;
  const int size = (node.lo + node.hi) / 2;
  const auto work_left = [&] {
    trial_.lo = trial_.hi = size;
    perspective_.price(trial_, 0, limits_[size], prices_[0]);
    perspective_.tune(trial_);
    perspective_.price(trial_, 0, limits_[size], prices_[0]);
    return std::pow(std::max(room(trial_, prices_[0], size), 0.0), 3);
  };
  int best = position_of_largest(scores_.data(), node.count);
  double least = kInfinity;
  for (int k = 0; k < kTrials; ++k) {
    const int at = position_of_largest(scores_.data(), node.count);
    scores_[at] = -1;
    trial_.fix(node, at);
    double work = work_left();
    if (work >= least) continue;
    trial_.copy(node), trial_.drop(at);
    if ((work += work_left()) < least) best = at, least = work;
  }
  work_ += kWorkBetweenChecks;
  return best;
}

void Tree::raise_floors(std::vector<double>& floors) {
  Node& node = level(1).node;
  node.copy(root());
  perspective_.tune(node);
  const int full = node.size + node.spare;
  for (node.lo = node.size + 1; node.lo <= std::min(node.hi, full - 1) && !pool_.stopping(); ++node.lo) {
    perspective_.price(node, 0, std::pow(podium_.cutoff(node.lo) / node.unit, 2), prices_[0]);
    const double floor = std::sqrt(std::max(prices_[0].floor(full - node.lo), 0.0)) - node.margin;
    floors[node.lo] = std::max(floors[node.lo], floor * node.unit);
  }
}

}  // namespace leapfit::search
