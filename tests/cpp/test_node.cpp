// The updates of a node, against a node that is built afresh and against the oracle.
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

constexpr double kUpdateError = 1e-8;

// One side of a node, by design column. Nodes scale their columns and their response differently, so this
// has correlations, and the change in RSS by each column in the response's units.
struct ScaleFreeSide {
  ScaleFreeSide(const Node& node, const GramSystem& side, Index design)
      : correlations(Matrix::Zero(design, design)),
        effects(Vector::Zero(design)),
        rss(side.rss * node.unit * node.unit) {
    for (int i = 0; i < node.count; ++i) {
      effects[node.column(i)] = side.products[i] / std::sqrt(side.diagonal[i]) * node.unit;
      for (int j = 0; j < node.count; ++j) {
        correlations(node.column(i), node.column(j)) =
            node.row(side, i)[j] / std::sqrt(side.diagonal[i] * side.diagonal[j]);
      }
    }
  }

  Matrix correlations;
  Vector effects;
  double rss;
};

void check_same_side(const Node& node, const Node& expected, GramSystem Node::* side, Index design) {
  const ScaleFreeSide actual(node, node.*side, design);
  const ScaleFreeSide wanted(expected, expected.*side, design);
  REQUIRE_LT(relative_error(actual.correlations, wanted.correlations), kUpdateError);
  REQUIRE_LT(relative_error(actual.effects, wanted.effects), kUpdateError);
  REQUIRE_LT(std::abs(actual.rss - wanted.rss), kUpdateError);
}

void check_same_node(const Node& node, const Node& expected, Index design) {
  REQUIRE_EQ(node.count, expected.count);
  REQUIRE_EQ(node.size, expected.size);
  REQUIRE_EQ(node.free_size, expected.free_size);
  check_same_side(node, expected, &Node::gram, design);
  if (node.has_inverse) check_same_side(node, expected, &Node::inverse_gram, design);
}

TEST_CASE("fixing and dropping columns gives the node that is built afresh") {
  // There are more columns than the unrolled loops take at any vector width.
  const Data data = correlated(0, 120, 70, 0.5);
  const SearchSetup setup(data, Criterion::Kind::rss);
  Random random(0);
  for (const bool invert : {true, false}) {
    for (TrackedNode tracked(setup, invert); tracked.free.size() > 1;) {
      tracked.decide_at_random(random);
      const TrackedNode rebuilt(setup, tracked.fixed, tracked.free, invert);
      check_same_node(tracked.node, rebuilt.node, data.x.cols());
    }
  }
}

TEST_CASE("fixing a column into another node, or in a copy, leaves the parent as it was") {
  const Data data = correlated(1, 40, 17, 0.5);
  const SearchSetup setup(data, Criterion::Kind::rss);
  const TrackedNode parent(setup, true);
  Node child;
  for (int at = 0; at < parent.node.count; ++at) {
    const int term = parent.term_at(at);
    const TrackedNode rebuilt(setup, {term}, without(parent.free, term), true);
    child.fix(parent.node, at);
    check_same_node(child, rebuilt.node, data.x.cols());
    child.copy(parent.node);
    child.fix(child, at);
    check_same_node(child, rebuilt.node, data.x.cols());
  }
}

// The RSS without one term, if that term's block of H is diagonal.
double rss_without_decorrelated(const TrackedNode& tracked, int term) {
  const Node& node = tracked.node;
  const GramSystem& side = node.inverse_gram;
  double rss = side.rss;
  for (int i = 0; i < node.count; ++i) {
    if (tracked.term_at(i) != term) continue;
    rss += side.products[i] * side.products[i] / side.diagonal[i];
    for (int j = 0; j < node.count; ++j) {
      if (j != i && tracked.term_at(j) == term) REQUIRE_EQ(node.row(side, i)[j], 0);
    }
  }
  return rss;
}

TEST_CASE("a node with decorrelated terms has the RSS of its smallest and largest subsets") {
  Random random(0);
  for (const Data& data : independent_problems()) {
    CAPTURE(data.name);
    const std::vector<TrueFit> fits = fit_every_subset(data);
    const SearchSetup setup(data, Criterion::Kind::bic);
    for (TrackedNode tracked(setup, true); !tracked.free.empty(); tracked.decide_at_random(random)) {
      const auto check_rss = [&](double rss, TermSet terms) {
        REQUIRE_LT(std::abs(rss - tracked.rss_of(fits[terms])), kUpdateError);
      };
      tracked.node.decorrelate_terms(setup.space.rules);
      const TermSet all = set_of(tracked.fixed) | set_of(tracked.free);
      check_rss(tracked.node.gram.rss, set_of(tracked.fixed));
      check_rss(tracked.node.inverse_gram.rss, all);
      for (const int term : tracked.free)
        check_rss(rss_without_decorrelated(tracked, term), all ^ only(term));
    }
  }
}

}  // namespace
}  // namespace leapfit::testing
