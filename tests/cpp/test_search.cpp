// Whole searches against enumeration. They have no starting models, which would hide a bound that is too
// strong.
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

constexpr Index kKept = 3;

std::vector<Subset> search_from_nothing(const Data& data, Criterion::Kind kind, Index nbest, int threads) {
  const Factor factor = factor_of(data.x, data.y);
  SearchOptions options = options_for(data, kind);
  options.nbest = nbest;
  options.threads = threads;
  options.starting_models = false;
  return best_subsets(factor, default_tolerance(factor), options).subsets;
}

// The list that a fit competes in, and its score there.
std::pair<int, double> standing(const Data& data, Criterion::Kind kind, const TrueFit& fit) {
  if (kind == Criterion::Kind::rss) return {fit.count, std::log(fit.rss)};
  const auto rows = static_cast<double>(data.x.rows());
  return {0, std::log(fit.rss) + fit.rank * std::log(rows) / rows};
}

std::vector<std::pair<int, double>> best_standings(const Data& data, const std::vector<TrueFit>& fits,
                                                   Criterion::Kind kind, Index nbest) {
  std::vector<std::pair<int, double>> all;
  for (const TrueFit& fit : fits) {
    if (fit.candidate && (fit.count > 0 || kind != Criterion::Kind::rss)) {
      all.push_back(standing(data, kind, fit));
    }
  }
  std::sort(all.begin(), all.end());
  std::vector<std::pair<int, double>> best;
  for (Index i = 0; i < length(all); ++i) {
    if (i < nbest || all[i - nbest].first != all[i].first) best.push_back(all[i]);
  }
  return best;
}

void check_same_subsets(const std::vector<Subset>& found, const std::vector<Subset>& expected) {
  REQUIRE_EQ(found.size(), expected.size());
  for (Index i = 0; i < length(found); ++i) {
    REQUIRE(found[i].exact);
    REQUIRE(found[i].terms == expected[i].terms);
  }
}

TEST_CASE("a search finds the best candidates, and the same ones on any number of threads") {
  std::vector<Data> problems = dependent_problems();
  for (const Data& data : independent_problems()) problems.push_back(data);
  problems.push_back(correlated(7, 20, 13, 0.6));
  for (const Data& data : problems) {
    CAPTURE(data.name);
    const std::vector<TrueFit> fits = fit_every_subset(data);
    for (const Criterion::Kind kind : kBothWaysToCount) {
      for (const Index nbest : {Index{1}, kKept}) {
        CAPTURE(nbest);
        const std::vector<Subset> found = search_from_nothing(data, kind, nbest, 1);
        const auto expected = best_standings(data, fits, kind, nbest);
        REQUIRE_EQ(found.size(), expected.size());
        for (Index i = 0; i < length(found); ++i) {
          const TrueFit& fit = fits[set_of(found[i].terms)];
          const auto [list, score] = standing(data, kind, fit);
          REQUIRE(fit.candidate);
          REQUIRE_EQ(list, expected[i].first);
          REQUIRE_LT(std::abs(score - expected[i].second), kOracleRounding);
          REQUIRE_LT(std::abs(std::pow(found[i].residual_norm, 2) / fit.rss - 1), kOracleRounding);
        }
        check_same_subsets(search_from_nothing(data, kind, nbest, 4), found);
      }
    }
  }
}

TEST_CASE("threads that share a large tree agree with one thread") {
  Data data = correlated(0, 60, 32, 0.5);
  data.y = Random(1).normal(data.x.rows(), 1);  // no column stands out, so there is much to prove
  for (const Criterion::Kind kind : kBothWaysToCount) {
    const std::vector<Subset> expected = search_from_nothing(data, kind, kKept, 1);
    for (const int threads : {2, 5})
      check_same_subsets(search_from_nothing(data, kind, kKept, threads), expected);
  }
}

TEST_CASE("the caller can end a search on several threads") {
  Data data = correlated(0, 200, 150, 0.5);
  data.y = Random(1).normal(data.x.rows(), 1);
  const Factor factor = factor_of(data.x, data.y);
  SearchOptions options;
  options.threads = 3;
  options.starting_models = false;
  options.keep_going = [](const Progress& progress) { return progress.nodes < 200; };
  const SearchResult result = best_subsets(factor, default_tolerance(factor), options);
  const auto is_exact = [](const Subset& subset) { return subset.exact; };
  CHECK_FALSE(std::all_of(result.subsets.begin(), result.subsets.end(), is_exact));
  for (const Subset& subset : result.subsets) CHECK_LE(subset.lower_bound, subset.residual_norm);
}

}  // namespace
}  // namespace leapfit::testing
