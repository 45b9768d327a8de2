// A fit and an exact subset search with the C++ core alone.
#include <cstdio>
#include <cstdlib>
#include <leapfit/search.hpp>

int main() {
  using namespace leapfit;
  const int rows = 200, threads = 2;
  const Matrix x = Matrix::Random(rows, 12);
  const Vector y = 3 * x.col(2) - 2 * x.col(7) + 0.1 * Vector::Random(rows);

  // A table views the data in place: the intercept, the predictors, and last the response.
  Problem problem;
  problem.table.rows = rows;
  problem.table.columns.push_back(Column{});
  problem.table.append(x);
  problem.table.append(y);

  // The one pass over the rows. The fit and the search need only its result.
  const Factor factor = factorize(problem, threads);
  const Vector tolerance = Vector::Constant(factor.design(), kDefaultTolerance);

  const Solution fit = solve(factor, tolerance);
  std::printf("Coefficients:");
  for (const double coef : fit.coef.col(0)) std::printf(" %.2f", coef);

  SearchOptions options;
  options.max_size = 3;
  options.threads = threads;
  const SearchResult found = best_subsets(factor, tolerance, options);
  for (const Subset& subset : found.subsets) {
    std::printf("\nRSS %7.2f with columns", subset.residual_norm * subset.residual_norm);
    for (const Index term : subset.terms) std::printf(" %td", term);
  }
  std::printf("\n");

  const bool recovered = std::abs(fit.coef(1 + 2, 0) - 3) < 0.1 && found.subsets[1].terms == Indices{2, 7};
  return recovered ? EXIT_SUCCESS : EXIT_FAILURE;
}
