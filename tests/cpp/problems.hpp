// Seeded regression problems, of each kind that the search treats differently.
#pragma once

#include <random>
#include <string>

#include "leapfit/factor.hpp"
#include "leapfit/terms.hpp"

namespace leapfit::testing {

class Random {
 public:
  explicit Random(int seed) : engine_(seed) {}

  int below(Index count) { return static_cast<int>(engine_() % count); }
  Matrix normal(Index rows, Index cols);

 private:
  std::mt19937 engine_;
};

struct Data {
  std::string name;
  Matrix x;  // its first column is the intercept
  Vector y;
  std::vector<Term> terms;

  int term_count() const { return static_cast<int>(terms.size()); }
  void add_term(const Matrix& columns);
  void add_columns(const Matrix& columns);  // each as a term
};

// Columns with the same correlation between each and the next. At 0 they are exactly orthogonal, which makes
// the bounds tight, so that one which is slightly too strong shows.
Data correlated(int seed, Index rows, Index columns, double correlation);

// Problems of about eight terms, so that every subset can be fitted.
std::vector<Data> independent_problems();
std::vector<Data> dependent_problems();

// The first column of `x` is the intercept.
Factor factor_of(const Matrix& x, const Matrix& y, int threads = 1, const double* weights = nullptr);
Vector default_tolerance(const Factor& factor);

}  // namespace leapfit::testing
