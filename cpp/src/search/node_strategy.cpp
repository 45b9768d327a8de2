// What the tree does at one node: which bounds it tries, in what order, and where it branches.
#include <algorithm>

#include "search/tree.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// The price at which the perspective relaxation is indifferent to keeping a column.
double marginal_price(const Node& node) { return node.thresholds[kLowEnd] * node.thresholds[kLowEnd]; }

}  // namespace

Tree::Branch Tree::examine_with_inverse(Node& node) {
  if (!node.perspective) {
    price_drops(node, aggregator_, prices_[0]);
    close_sizes(node, prices_[0]);
  }
  const bool triples_are_cheap = !node.perspective || node.count <= tuning::kCheapTripleColumns;
  if (const Branch branch = enumerate(node, triples_are_cheap ? 3 : 2)) return branch;
  if (node.perspective) close_sizes_by_perspective(node);
  if (!node.open()) return std::nullopt;

  if (scale_is_worthwhile(node)) {
    choose_scale_and_bound(node);
    return std::nullopt;
  }
  if (fix_by_prices(node)) return std::nullopt;
  if (const Branch branch = enumerate(node, Enumerator::kMostAdded)) return branch;
  if (!node.open()) return std::nullopt;
  return choose_branch(node);
}

Tree::Branch Tree::examine_without_inverse(Node& node) {
  const int added = node.lo - node.size;
  const bool single_columns = node.free_size == node.count;
  const bool enumerable = Enumerator::can_add(node, added);
  if (single_columns && added > 2 && node.count > tuning::kAddBoundColumns) {
    const int promising = count_promising(node, added, node.gram.rss - limits_[node.lo], scores_);
    if (promising == 0) {
      ++node.lo;
      return std::nullopt;
    }
    if (!enumerable || promising < tuning::kPromisingShare * node.count) return branch_by_add_bound(node);
  }
  if (!enumerable) return choose_branch(node);
  return enumerate(node, added);
}

// After `count_promising`: the column that does most to hold the add bound up.
int Tree::branch_by_add_bound(const Node& node) {
  for (int i = 0; i < node.count; ++i) {
    const double gain = std::pow(node.gram.products[i] * node.weights[i], 2);
    scores_[i] = node.weights[i] == 0 ? kInfinity : std::min(scores_[i], tuning::kMostGainInflation * gain);
  }
  return static_cast<int>(std::max_element(scores_.data(), scores_.data() + node.count) - scores_.data());
}

// Closes the lowest sizes by enumeration, as far as it goes. Returns a column if too many sets with it
// survive.
Tree::Branch Tree::enumerate(Node& node, int most_added) {
  // Without H, the terms of a survivor may have more columns than they add to the rank.
  const bool rank_is_unknown = structured_ && !node.has_inverse && space_.sized_by_rank();
  for (; node.open(); ++node.lo) {
    const int added = node.lo - node.size;
    if (added > most_added || !Enumerator::can_add(node, added)) break;
    if (added == 3) work_ += Index{node.count} * node.count * node.count / 16;
    const Branch branch = enumerator_.screen(node, added, node.gram.rss - limits_[node.lo]);
    if (branch) return branch;
    if (enumerator_.survivors().empty()) continue;
    if (rank_is_unknown) return enumerator_.survivors()[0][0];
    offer_survivors(node, added);
  }
  return std::nullopt;
}

void Tree::offer_survivors(const Node& node, int added) {
  for (const auto& positions : enumerator_.survivors()) {
    Terms terms;
    for (int k = 0; k < added; ++k) {
      const int term = term_at(node, positions[k]);
      if (!contains(terms, term)) terms.push_back(term);
    }
    // Where sizes count columns, a survivor may have only part of a term.
    int size = 0;
    for (int i = 0; i < node.count; ++i)
      size += node.column_sizes[i] > 0 && contains(terms, term_at(node, i));
    if (size == added) offer(joined(fixed_terms(node), terms));
  }
}

void Tree::close_sizes(Node& node, const Prices& prices) const {
  while (node.open() && bound_gap(node, prices, node.lo) < 0) ++node.lo;
  while (node.open() && bound_gap(node, prices, node.hi) < 0) --node.hi;
}

// Each end of the range of sizes is priced again for as long as that closes it.
void Tree::close_sizes_by_perspective(Node& node) {
  for (int priced = -1; node.open() && priced != node.lo;) {
    priced = node.lo;
    perspective_.price(node, kLowEnd, limits_[priced], prices_[0]);
    close_sizes(node, prices_[0]);
  }
  for (int priced = -1; Perspective::prices_both_ends(node) && priced != node.hi;) {
    priced = node.hi;
    perspective_.price(node, kHighEnd, limits_[priced], prices_[1]);
    close_sizes(node, prices_[1]);
  }
}

// The perspective bound gains most from a fresh scale when the node has shrunk and much is left to prove.
bool Tree::scale_is_worthwhile(const Node& node) const {
  using namespace tuning;
  if (limits_[node.lo] == kInfinity) return false;
  if (node.perspective) {
    const bool shrunk =
        node.count >= kRescaleColumns && node.count <= kRescaleShrinkage * node.count_at_scaling;
    return shrunk && bound_gap(node, prices_[0], node.lo) >= kRescaleGap * marginal_price(node);
  }
  const bool tried = node.count_at_scaling > 0;
  if (tried && node.count > kRetryShrinkage * node.count_at_scaling) return false;
  const int middle = (node.lo + node.hi) / 2;
  const int dropped = node.size + node.free_size - middle;
  const double highest_price = prices_[0].lower_bound(dropped) - prices_[0].lower_bound(dropped - 1);
  return bound_gap(node, prices_[0], middle) >=
         (tried ? kRetryGap : kFirstScaleGap / node.count) * highest_price;
}

// The perspective bound is used in the subtree only if it is well ahead of the drop bound, which costs far
// less.
void Tree::choose_scale_and_bound(Node& node) {
  const double share = node.perspective ? tuning::kKeepShare : tuning::kAdoptShare;
  const int lo = node.lo;
  const int middle = (node.lo + node.hi) / 2;
  work_ += tuning::kWorkBetweenPolls;
  node.decorrelate_terms(space_.rules);
  perspective_.choose_scale(node);

  node.lo = middle;
  perspective_.price(node, kLowEnd, limits_[middle], prices_[0]);
  node.lo = lo;
  price_drops(node, aggregator_, prices_[1]);
  const double drop_gap = std::max(bound_gap(node, prices_[1], middle), 0.0);
  node.perspective =
      bound_gap(node, prices_[0], middle) <= (share + tuning::kSharePerColumn * node.count) * drop_gap;
  node.coupling_valid = !node.perspective;  // so that nothing is spent on keeping it
}

// Gives a positive score to the columns that every open size needs, a negative one to those that none can
// use, and 0 to the others. Returns whether any is not 0.
bool Tree::score_by_prices(const Node& node) {
  const int full = node.size + node.free_size;
  const int second = node.perspective && Perspective::prices_both_ends(node);
  double keep_above[2] = {-kInfinity, -kInfinity};
  double drop_below[2] = {kInfinity, kInfinity};
  double highest_limit = 0;
  for (int size = node.lo; size <= node.hi; ++size) {
    const int by = second && bound_gap(node, prices_[1], size) < bound_gap(node, prices_[0], size);
    keep_above[by] = std::max(keep_above[by], prices_[by].keep_above(full - size, limits_[size]));
    drop_below[by] = std::min(drop_below[by], prices_[by].drop_below(full - size, limits_[size]));
    highest_limit = std::max(highest_limit, limits_[size]);
  }
  if (!node.perspective) drop_below[0] = -kInfinity;  // the drop bound rules out too few to repay the updates

  const GramSystem& side = node.inverse_gram;
  Doubles found = 0.0;
  for (int j = 0; j < node.count; j += kLanes) {
    const Doubles first = load(prices_[0].values() + j);
    const Doubles other = load(prices_[second].values() + j);
    const Doubles coef = load(side.products + j);
    const Doubles too_costly_alone = load(side.diagonal + j) * (highest_limit - side.rss) < coef * coef;
    const Doubles needed = ((keep_above[0] < first) & (keep_above[1] < other)) | too_costly_alone;
    const Doubles useless = (first < drop_below[0]) & (other < drop_below[1]);
    const Doubles score = ((needed & 2.0) - (useless & 1.0)) * load(node.column_mask + j);
    store(&scores_[j], score);
    found |= score;
  }
  return any(0.0 < abs(found));
}

// Fixes in the terms that every open size needs, and drops those that none can use. Returns whether there
// were any.
bool Tree::fix_by_prices(Node& node) {
  if (!score_by_prices(node)) return false;
  const int count = node.count;
  if (structured_) {  // a term takes others with it, which moves the columns
    for (int i = 0; i < count; ++i) term_scores_[term_at(node, i)] = 0;
    for (int i = 0; i < count; ++i) term_scores_[term_at(node, i)] += scores_[i];
  }
  for (int i = count - 1; i >= 0 && node.size <= node.hi; i = std::min(i, node.count) - 1) {
    const double score = structured_ ? term_scores_[term_at(node, i)] : scores_[i];
    if (score > 0) fix_term(node, node, i);
    if (score < 0) drop_term(node, i);
  }
  return node.count < count;
}

// The best column to branch on is costly to drop, and also holds back the prices of others.
void Tree::score_branches(const Node& node) {
  const int count = node.count;
  for (int j = 0; j < count; j += kLanes) {
    const Doubles product = load(node.gram.products + j);
    const Doubles gain = product * product / max(load(node.gram.diagonal + j), node.shift);
    Doubles score = gain;
    if (node.perspective) {
      const Doubles inverse = 1.0 / load(node.inverse_gram.diagonal + j);
      const Doubles coef = load(node.inverse_gram.products + j);
      const Doubles relaxed = load(perspective_.coefficients(kLowEnd) + j) * inverse;
      score = relaxed * relaxed * sqrt(add_product(gain, coef, coef * inverse));
    } else if (node.has_inverse) {
      const Doubles z = load(node.inverse_gram.products + j) * load(node.weights + j);
      const Doubles both = add_product(gain, z, z);
      score = abs(z) * load(node.coupling + j) * load(node.coupling + j) * both * sqrt(both);
    }
    store(&scores_[j], score + (load(node.column_mask + j) - 1.0));  // the padding scores -1
  }
  if (!structured_) return;

  // To drop a term is to drop all its columns, and the terms that need it.
  for (int i = 0; i < count; ++i) term_scores_[term_at(node, i)] = 0;
  for (int i = 0; i < count; ++i) {
    term_scores_[term_at(node, i)] += scores_[i];
    for (const Index needed : space_.rules[term_at(node, i)].needs) term_scores_[needed] += scores_[i];
  }
  for (int i = 0; i < count; ++i) scores_[i] = term_scores_[term_at(node, i)];
}

int Tree::choose_branch(Node& node) {
  using namespace tuning;
  score_branches(node);
  const bool much_to_prove =
      node.perspective && bound_gap(node, prices_[0], node.lo) > kStrongBranchingGap * marginal_price(node);
  const bool children_have_choices = node.lo > node.size + 2 && node.hi < node.size + node.free_size - 2;
  const bool affordable =
      node.count >= kStrongBranchingLeastColumns && node.count <= kStrongBranchingMostColumns;
  if (much_to_prove && children_have_choices && affordable && !structured_) return branch_strongly(node);
  return position_of_largest(scores_.data(), node.count);
}

// High in a large tree, it pays to bound both children of each of the best few columns.
int Tree::branch_strongly(const Node& node) {
  const int size = (node.lo + node.hi) / 2;
  // A subtree grows about as the cube of its gap.
  const auto work_in_trial = [&] {
    trial_.lo = size;
    trial_.hi = size;
    perspective_.price(trial_, kLowEnd, limits_[size], prices_[0]);
    perspective_.choose_scale(trial_);
    perspective_.price(trial_, kLowEnd, limits_[size], prices_[0]);
    return std::pow(std::max(bound_gap(trial_, prices_[0], size), 0.0), 3);
  };
  int best = position_of_largest(scores_.data(), node.count);
  double least_work = kInfinity;
  for (int trial = 0; trial < tuning::kStrongBranchingTrials; ++trial) {
    const int at = position_of_largest(scores_.data(), node.count);
    scores_[at] = -1;
    trial_.fix(node, at);
    double work = work_in_trial();
    if (work >= least_work) continue;
    trial_.copy(node);
    trial_.drop(at);
    work += work_in_trial();
    if (work < least_work) {
      best = at;
      least_work = work;
    }
  }
  work_ += tuning::kWorkBetweenPolls;
  return best;
}

}  // namespace leapfit::search
