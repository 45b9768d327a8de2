// What the vector wrapper and the search's kernels do with NaN, which instruction sets treat differently.
#include "search/enumeration.hpp"
#include "search/perspective.hpp"
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

template <class T>
T first_lane(Lanes<T> lanes) {
  T values[Lanes<T>::kCount];
  store(values, lanes);
  return values[0];
}

TEST_CASE_TEMPLATE("min and max return their first argument if either is NaN", T, float, double) {
  const Lanes<T> one = T{1};
  const Lanes<T> two = T{2};
  const Lanes<T> nan = std::numeric_limits<T>::quiet_NaN();
  CHECK_EQ(first_lane(min(two, one)), 1);
  CHECK_EQ(first_lane(max(one, two)), 2);
  CHECK_EQ(first_lane(min(one, nan)), 1);
  CHECK_EQ(first_lane(max(one, nan)), 1);
  CHECK(std::isnan(first_lane(min(nan, one))));
  CHECK(std::isnan(first_lane(max(nan, one))));
  CHECK_FALSE(any(nan < one));
  CHECK(any(less_or_nan(nan, one)));
  CHECK_FALSE(any(less_or_nan(two, one)));
}

TEST_CASE("the position of the largest value passes over NaN") {
  std::vector<double> values(2 * kLanes, 0.0);
  values[0] = kNaN;
  values[kLanes] = 1;
  CHECK_EQ(position_of_largest(values.data(), 2 * kLanes), kLanes);
}

TEST_CASE("a NaN only weakens a bound of prices") {
  const SearchSetup setup(independent_problems()[0], Criterion::Kind::bic);
  const TrackedNode tracked(setup, true);
  const int count = tracked.node.count;
  Prices prices;
  std::fill_n(prices.values(), kPaddedColumns, 1.0);
  prices.values()[0] = kNaN;
  prices.sort(tracked.node, 0);
  CHECK_EQ(prices.lower_bound(1), 0);
  CHECK_LE(prices.lower_bound(count), count - 1);

  prices.sort(tracked.node, kNaN);
  CHECK_EQ(prices.lower_bound(1), -kInfinity);
  CHECK_EQ(prices.keep_above(1, 1), kInfinity);
  CHECK_EQ(prices.drop_below(1, 1), -kInfinity);
}

TEST_CASE("neither the screen nor the add bound rules out a column with a NaN of either sign") {
  const SearchSetup setup(independent_problems()[0], Criterion::Kind::rss);
  constexpr double kOutOfReach = 1e6;
  for (const double nan : {kNaN, -kNaN}) {
    TrackedNode tracked(setup, false);
    tracked.node.gram.products[1] = nan;
    Enumerator enumerator(setup.space, setup.stop);
    for (int added = 1; Enumerator::can_add(tracked.node, added); ++added) {
      const bool branches = enumerator.screen(tracked.node, added, kOutOfReach).has_value();
      CHECK((branches || !enumerator.survivors().empty()));
    }
    Buffer<double> gains;
    CHECK_EQ(count_promising(tracked.node, 1, kOutOfReach, gains), 1);
  }
}

}  // namespace
}  // namespace leapfit::testing
