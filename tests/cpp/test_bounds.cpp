// Each bound of the tree alone, against the fits of all the subsets that it speaks of.
#include "search/enumeration.hpp"
#include "search/perspective.hpp"
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

// Checks the floor of each subset and of its size, and the prices that fix columns in or out.
void check_prices(const SearchSetup& setup, const TrackedNode& tracked, const Prices& prices,
                  const std::vector<TrueFit>& fits) {
  const Node& node = tracked.node;
  for (const TrueFit& fit : fits) {
    if (!tracked.holds(fit)) continue;
    const double rss = tracked.rss_of(fit) * (1 + kOracleRounding);
    const int dropped = node.size + node.free_size - setup.size_of(fit);
    double own_bound = prices.lower_bound(0);
    double highest_dropped = 0;
    double lowest_kept = kInfinity;
    for (int at = 0; at < node.count; ++at) {
      const double price = prices.values()[at];
      if (fit.terms & only(tracked.term_at(at))) {
        lowest_kept = std::min(lowest_kept, price);
      } else {
        own_bound += node.column_sizes[at] * price;
        highest_dropped = std::max(highest_dropped, price);
      }
    }
    CAPTURE(fit.terms);
    REQUIRE_LE(own_bound, rss);
    REQUIRE_LE(prices.lower_bound(dropped), rss);
    if (dropped > 0) REQUIRE_LE(highest_dropped, prices.keep_above(dropped, rss));
    if (dropped < node.free_size) REQUIRE_GE(lowest_kept, prices.drop_below(dropped, rss));
  }
}

// Infinite if the node has no subset of this size.
double least_rss(const SearchSetup& setup, const TrackedNode& tracked, const std::vector<TrueFit>& fits,
                 int size) {
  double least = kInfinity;
  for (const TrueFit& fit : fits) {
    if (tracked.holds(fit) && setup.size_of(fit) == size) least = std::min(least, tracked.rss_of(fit));
  }
  return least;
}

TEST_CASE("the drop bound holds at the root and after each update") {
  Random random(0);
  for (const Data& data : independent_problems()) {
    CAPTURE(data.name);
    const std::vector<TrueFit> fits = fit_every_subset(data);
    for (const Criterion::Kind kind : kBothWaysToCount) {
      const SearchSetup setup(data, kind);
      GroupAggregator aggregator(setup.space);
      Prices prices;
      for (TrackedNode tracked(setup, true); !tracked.free.empty(); tracked.decide_at_random(random)) {
        price_drops(tracked.node, aggregator, prices);
        check_prices(setup, tracked, prices, fits);
      }
    }
  }
}

TEST_CASE("the perspective bound holds at every stage of its dual vector and its scale") {
  Random random(0);
  for (const Data& data : independent_problems()) {
    CAPTURE(data.name);
    const std::vector<TrueFit> fits = fit_every_subset(data);
    for (const Criterion::Kind kind : kBothWaysToCount) {
      const SearchSetup setup(data, kind);
      GroupAggregator aggregator(setup.space);
      Perspective perspective(data.x.cols(), aggregator);
      Prices prices;
      TrackedNode tracked(setup, true);
      Node& node = tracked.node;
      perspective.choose_scale(node);
      for (; tracked.free.size() > 2; tracked.decide_at_random(random)) {
        node.lo = node.size + 1 + random.below(node.free_size / 2);
        node.hi = node.size + node.free_size - 1;
        for (const End end : {kLowEnd, kHighEnd}) {
          // The first limit stops it at once, and the second makes it go on for as long as it gains.
          for (const double limit : {0.0, least_rss(setup, tracked, fits, end ? node.hi : node.lo)}) {
            perspective.price(node, end, limit, prices);
            check_prices(setup, tracked, prices, fits);
          }
        }
        if (random.below(2) == 0) continue;
        node.decorrelate_terms(setup.space.rules);
        perspective.choose_scale(node);
      }
    }
  }
}

TEST_CASE("both bounds on drops are all but exact for orthogonal columns") {
  const Data data = correlated(0, 40, 9, 0);
  const std::vector<TrueFit> fits = fit_every_subset(data);
  const SearchSetup setup(data, Criterion::Kind::rss);
  GroupAggregator aggregator(setup.space);
  Perspective perspective(data.x.cols(), aggregator);
  Prices prices;
  for (int size = 1; size < data.term_count(); ++size) {
    TrackedNode tracked(setup, true);
    const double least = least_rss(setup, tracked, fits, size);
    price_drops(tracked.node, aggregator, prices);
    CHECK_GT(prices.lower_bound(data.term_count() - size), 0.999 * least);

    tracked.node.lo = size;
    tracked.node.hi = size;
    perspective.choose_scale(tracked.node);
    perspective.price(tracked.node, kLowEnd, least, prices);
    CHECK_GT(prices.lower_bound(data.term_count() - size), 0.97 * least);
  }
}

// Problems of single columns, some with more than a vector of floats holds, and one with too few rows.
std::vector<Data> problems_without_inverse() {
  std::vector<Data> problems{correlated(1, 30, 18, 0), correlated(2, 30, 18, 0.5), correlated(3, 8, 13, 0.2),
                             correlated(4, 400, 10, 0.01), correlated(5, 30, 11, -0.99)};
  for (const Data& data : dependent_problems()) {
    if (data.term_count() == data.x.cols() - 1) problems.push_back(data);
  }
  return problems;
}

// The node's subsets that add this many terms, best first.
std::vector<TrueFit> additions(const Data& data, const TrackedNode& tracked, int added) {
  std::vector<TrueFit> fits;
  for (const TrueFit& fit : fit_subsets_of_size(data, static_cast<int>(tracked.fixed.size()) + added)) {
    if (tracked.holds(fit)) fits.push_back(fit);
  }
  std::sort(fits.begin(), fits.end(), [](const TrueFit& a, const TrueFit& b) { return a.rss < b.rss; });
  return fits;
}

// What the tree would ask a set to gain if this fit were only just within the cutoff.
double gain_of(const TrackedNode& tracked, const TrueFit& fit) {
  return tracked.node.gram.rss - tracked.rss_of(fit) * (1 + kOracleRounding);
}

TEST_CASE("the add bound is above the gain of every set") {
  Random random(0);
  for (const Data& data : problems_without_inverse()) {
    CAPTURE(data.name);
    const SearchSetup setup(data, Criterion::Kind::rss);
    TrackedNode tracked(setup, false);
    for (const int added : {3, 2}) {
      Buffer<double> gains;
      for (const TrueFit& fit : additions(data, tracked, added)) {
        const double gain = gain_of(tracked, fit);
        const int promising = count_promising(tracked.node, added, gain, gains);
        double ceiling = 0;
        double best_own = 0;
        for (int at = 0; at < tracked.node.count; ++at) {
          if (!(fit.terms & only(tracked.term_at(at)))) continue;
          ceiling += gains[at];
          best_own = std::max(best_own, gains[at]);
        }
        CAPTURE(fit.terms);
        REQUIRE_GE(ceiling, gain);
        // The set has one of the promising columns.
        const auto is_better = [&](double other) { return other > best_own; };
        REQUIRE_LT(std::count_if(gains.data(), gains.data() + tracked.node.count, is_better), promising);
      }
      tracked.decide_at_random(random);
    }
  }
}

bool survives(const Enumerator& enumerator, const TrackedNode& tracked, int added, const TrueFit& fit) {
  return std::any_of(enumerator.survivors().begin(), enumerator.survivors().end(), [&](const auto& places) {
    TermSet terms = set_of(tracked.fixed);
    for (int k = 0; k < added; ++k) terms |= only(tracked.term_at(places[k]));
    return terms == fit.terms;
  });
}

// With the cutoff at each of the best few sets in turn, the screen lists all that are within it, or names a
// column to branch on. Returns how often it listed them.
int check_screen(const Data& data, const SearchSetup& setup, const TrackedNode& tracked, int added) {
  constexpr Index kCutoffs = 6;
  Enumerator enumerator(setup.space, setup.stop);
  const std::vector<TrueFit> fits = additions(data, tracked, added);
  int listed = 0;
  for (Index last = 0; last < std::min(kCutoffs, length(fits)); ++last) {
    if (enumerator.screen(tracked.node, added, gain_of(tracked, fits[last]))) continue;
    ++listed;
    for (Index i = 0; i <= last; ++i) REQUIRE(survives(enumerator, tracked, added, fits[i]));
  }
  return listed;
}

TEST_CASE("the screen passes over no set that gains enough") {
  std::vector<Data> problems = problems_without_inverse();
  for (const Data& data : independent_problems()) problems.push_back(data);
  Random random(0);
  for (int added = 1; added <= Enumerator::kMostAdded; ++added) {
    CAPTURE(added);
    int listed = 0;
    for (const Data& data : problems) {
      CAPTURE(data.name);
      const SearchSetup setup(data, Criterion::Kind::rss);
      TrackedNode tracked(setup, false);
      if (!Enumerator::can_add(tracked.node, added)) continue;
      listed += check_screen(data, setup, tracked, added);
      tracked.decide_at_random(random);
      listed += check_screen(data, setup, tracked, added);
    }
    CHECK_GT(listed, length(problems));
  }
}

TEST_CASE("the screen leaves nothing if no set gains enough") {
  for (const Data& data : independent_problems()) {
    CAPTURE(data.name);
    const SearchSetup setup(data, Criterion::Kind::rss);
    const TrackedNode tracked(setup, false);
    Enumerator enumerator(setup.space, setup.stop);
    for (int added = 1; Enumerator::can_add(tracked.node, added); ++added) {
      const double needed = 1.001 * gain_of(tracked, additions(data, tracked, added)[0]);
      CHECK_FALSE(enumerator.screen(tracked.node, added, needed));
      CHECK(enumerator.survivors().empty());
    }
  }
}

}  // namespace
}  // namespace leapfit::testing
