// The ridge bound alone, against the ridge fit of every subset.
#include <Eigen/Eigenvalues>
#include <bitset>

#include "search/ridge_bound.hpp"
#include "search_setup.hpp"

namespace leapfit::testing {
namespace {

int size_of_set(TermSet set) { return static_cast<int>(std::bitset<32>(set).count()); }

Matrix centred_unit_columns(const Matrix& x) {
  return (x.rowwise() - x.colwise().mean()).colwise().normalized();
}

// By set of terms, as a share of the response's centred sum of squares.
std::vector<double> every_objective(const Data& data, double ridge) {
  const Vector y = centred_unit_columns(data.y);
  std::vector<double> objectives{1};
  for (TermSet set = 1; set < only(data.term_count()); ++set) {
    Indices columns;
    for (int term = 0; term < data.term_count(); ++term) {
      const Indices& own = data.terms[term].codings[0];
      if (has_all(set, only(term))) columns.insert(columns.end(), own.begin(), own.end());
    }
    const Index count = length(columns);
    Matrix x(y.size() + count, count);
    x << centred_unit_columns(data.x(Eigen::placeholders::all, columns)),
        std::sqrt(ridge) * Matrix::Identity(count, count);
    Vector target(x.rows());
    target << y, Vector::Zero(count);
    objectives.push_back((target - x * least_squares(x, target)).squaredNorm());
  }
  return objectives;
}

Problem problem_viewing(const Matrix& x, const Vector& y) {
  Problem problem;
  problem.table.rows = x.rows();
  problem.table.append(x);
  problem.table.columns[0] = Column{};
  problem.table.append(y);
  return problem;
}

SearchOptions with_ridge(const Data& data, double ridge) {
  SearchOptions options = options_for(data, Criterion::Kind::rss);
  options.ridge = ridge;
  return options;
}

struct RidgeSetup {
  RidgeSetup(const Data& data, double ridge)
      : problem(problem_viewing(data.x, data.y)),
        response(factor_of(data.x.leftCols(1), data.y)),
        options(with_ridge(data, ridge)),
        space(problem, response, Vector::Constant(data.x.cols(), kDefaultTolerance), options) {
    space.find_least_eigenvalue(StopToken());
  }

  const Problem problem;
  const Factor response;
  const SearchOptions options;
  SearchSpace space;
};

Task random_task(int terms, Random& random) {
  Task task{{}, {}, 0, 0};
  for (int term = 0; term < terms; ++term) {
    const int fate = term < 3 ? 2 : random.below(8);
    if (fate > 0) (fate == 1 ? task.fixed : task.free).push_back(term);
  }
  task.lo = static_cast<int>(task.fixed.size()) + 1 + random.below(2);
  task.hi = task.lo + random.below(2);
  return task;
}

// Returns the least ratio of a bound to the least objective of its size.
double check_ridge_bound(const Data& data, double ridge, bool stopped) {
  constexpr double kLimitAboveBest = 1.02;
  const RidgeSetup setup(data, ridge);
  const std::vector<double> objectives = every_objective(data, ridge);
  RidgeBound bound(setup.space);
  const StopToken stop([&] { return stopped; });
  Random random(7);
  double least_ratio = 1;
  for (int trial = 0; trial < 12; ++trial) {
    const Task task = random_task(data.term_count(), random);
    std::vector<TermSet> sets;
    Vector best = Vector::Constant(data.term_count() + 1, kInfinity);
    for (TermSet set = 0; set < objectives.size(); ++set) {
      if (!has_all(set, set_of(task.fixed)) || !has_all(set_of(task.fixed) | set_of(task.free), set))
        continue;
      sets.push_back(set);
      best[size_of_set(set)] = std::min(best[size_of_set(set)], objectives[set]);
    }
    const Vector limits = kLimitAboveBest * best;
    bound.solve(task, limits, stop);
    for (int size = task.lo; size <= task.hi; ++size) {
      CHECK(bound.lower_bound(size) <= best[size] * (1 + kOracleRounding));
      if (task.lo == task.hi) least_ratio = std::min(least_ratio, bound.lower_bound(size) / best[size]);
    }
    const Decisions decisions = bound.decide(task, limits);
    for (const TermSet set : sets) {
      const int size = size_of_set(set);
      if (size < task.lo || size > task.hi || objectives[set] > limits[size]) continue;
      CHECK(has_all(set, set_of(decisions.required)));
      CHECK((set & set_of(decisions.excluded)) == 0);
    }
  }
  return least_ratio;
}

TEST_CASE("the ridge bound holds at any stage, on tall, wide and dependent columns") {
  std::vector<Data> problems = dependent_problems();
  problems.push_back(correlated(1, 40, 8, 0.7));
  problems.push_back(correlated(2, 12, 9, 0.5));
  for (Data& data : problems) {
    CAPTURE(data.name);
    for (Term& term : data.terms) term.needs.clear();
    for (const double ridge : {0.01, 2.0}) {
      check_ridge_bound(data, ridge, false);
      check_ridge_bound(data, ridge, true);
    }
  }
}

TEST_CASE("the ridge bound is tight on orthogonal columns") {
  CHECK(check_ridge_bound(correlated(3, 40, 8, 0), 0.5, false) > 0.995);
}

TEST_CASE("the least eigenvalue is bounded from below, and closely") {
  const Data data = correlated(4, 200, 70, 0.5);
  const Matrix unit = centred_unit_columns(data.x.rightCols(70));
  const double least = Eigen::SelfAdjointEigenSolver<Matrix>(unit.transpose() * unit).eigenvalues()[0];
  const double bound = RidgeSetup(data, 0).space.least_eigenvalue;
  CHECK(bound < least);
  CHECK(bound > 0.8 * least);
}

}  // namespace
}  // namespace leapfit::testing
