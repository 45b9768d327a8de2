// The problem as the search sees it: terms, their rules, and unit columns with the intercept projected out.
// Lengths of residuals are relative to that of the response.
#pragma once

#include "leapfit/search.hpp"

namespace leapfit::search {

using Terms = std::vector<int>;

// A subset that has been fitted by QR.
struct Model {
  Subset subset;
  int size;
  double norm, error;  // of its residual, and how far rounding may have moved that
};

class Candidates {
 public:
  Candidates(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options);

  // Sizes count terms, or with a criterion columns, since those are what it charges for.
  bool sized_by_columns() const { return by_columns_; }
  int size_of(int term) const { return by_columns_ ? width(term) : 1; }
  int size_of(const Terms& terms) const;
  int least_size() const { return std::max(size_of(forced), by_columns_ ? 0 : 1); }

  Index nobs() const { return factor_.nobs; }
  int term_count() const { return static_cast<int>(terms_.size()); }
  int width(int term) const { return static_cast<int>(terms_[term].columns.size()); }
  int term_of(Index column) const { return term_of_[column]; }
  bool leads(Index column) const { return terms_[term_of(column)].columns[0] == column; }
  Indices columns_of(const Terms& terms) const;

  const Indices& needs(int term) const { return terms_[term].needs; }  // directly or not, sorted
  bool brings(int term, int other) const;                              // it is that term, or needs it
  bool admits(const Terms& terms) const;
  // Removes the free terms that need a term which is neither fixed nor free.
  void remove_orphans(const Terms& fixed, Terms& free) const;

  // The columns `free` and then the response, with the columns `fixed` projected out.
  Matrix project(const Indices& fixed, const Indices& free) const;

  // Fits each prefix of `order` that has at least `shortest` terms, by one QR. Stops at an aliased column.
  std::vector<Model> fit_prefixes(const Terms& order, Index shortest) const;
  bool aliased(const Terms& terms) const { return fit_prefixes(terms, length(terms)).empty(); }
  // `order` without the terms that have a column in the span of those before it, or that need such a term.
  Terms without_aliased(Terms order) const;
  // Whether a term in the span of the fixed ones can replace a later one of them. Any subset that holds those
  // then loses a tie to the subset with that exchange.
  bool has_earlier_basis(const Terms& fixed, int spanned) const;

  const SearchOptions& options;
  Terms forced, free, unusable;
  std::vector<int> next_copy;  // by term: a later one with the same span, or -1. Copies are not in `free`
  bool grouped = false, hierarchical = false;
  int most_size = 0;
  Index most_columns;    // that the rows can determine
  double response_norm;  // in the data's units
  double perfect_norm;   // all fits at least this good tie
  double least_norm;     // no fit is better
  Vector noise;          // by column: a remainder this short is aliased

 private:
  void scale_columns();
  void apply_rules();
  void set_copies_aside();

  const Factor& factor_;
  Vector tolerance_, norms_;
  bool by_columns_;
  std::vector<Term> terms_;
  std::vector<int> term_of_;
  std::vector<bool> exchangeable_;  // free terms of one column that no rule involves
  Matrix unit_;
};

// A remainder of a unit column that is no more than the rounding of the search's own arithmetic.
inline constexpr double kRoundingRemainder = 1e-13;

}  // namespace leapfit::search
