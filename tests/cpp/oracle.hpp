// Right answers from Eigen's pivoted QR of the rows. Nothing here calls the core.
#pragma once

#include "problems.hpp"

namespace leapfit::testing {

// A set of terms, with a bit for each.
using TermSet = std::uint32_t;

inline TermSet only(Index term) { return TermSet{1} << term; }
inline bool has_all(TermSet set, TermSet part) { return (set & part) == part; }

template <class Container>
TermSet set_of(const Container& terms) {
  TermSet set = 0;
  for (const Index term : terms) set |= only(term);
  return set;
}

struct TrueFit {
  TermSet terms;
  int count;  // of terms
  int rank;   // without the intercept
  double rss;
  bool candidate = true;  // see terms.hpp; only `fit_every_subset` works it out
};

// By their sets, as positions.
std::vector<TrueFit> fit_every_subset(const Data& data);
std::vector<TrueFit> fit_subsets_of_size(const Data& data, int count);

// `x` has full rank.
Matrix least_squares(const Matrix& x, const Matrix& y);
Matrix centred_orthonormal_basis(const Matrix& x);

// The largest difference, as a share of the largest expected entry. It is NaN if any entry is.
double relative_error(const Matrix& actual, const Matrix& expected);

}  // namespace leapfit::testing
