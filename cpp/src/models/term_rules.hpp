// The terms of a search or a listing, and the rules that say which sets of them are allowed.
#pragma once

#include <algorithm>

#include "leapfit/factor.hpp"
#include "leapfit/terms.hpp"

namespace leapfit {

using Terms = std::vector<int>;

inline bool contains(const Terms& terms, Index term) {
  return std::find(terms.begin(), terms.end(), term) != terms.end();
}

inline Terms sorted(Terms terms) {
  std::sort(terms.begin(), terms.end());
  return terms;
}

inline Terms joined(Terms first, const Terms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Terms without(Terms terms, int term) {
  terms.erase(std::remove(terms.begin(), terms.end(), term), terms.end());
  return terms;
}

class TermRules {
 public:
  // If `terms` is empty, each column but the intercept is a term. Throws std::invalid_argument if the rules
  // contradict each other.
  TermRules(Index design, bool intercept, std::vector<Term> terms);
  TermRules(const Factor& factor, std::vector<Term> terms)
      : TermRules(factor.design(), factor.intercept, std::move(terms)) {}

  int count() const { return static_cast<int>(terms_.size()); }
  const Term& operator[](int term) const { return terms_[term]; }
  int term_of(Index column) const { return term_of_[column]; }

  const Terms& forced() const { return forced_; }  // with all that they need
  const Terms& free() const { return free_; }      // those that a subset may or may not have
  bool is_forced(int term) const { return terms_[term].role == Term::Role::forced_in; }

  bool grouped() const { return grouped_; }            // a free term has several columns
  bool hierarchical() const { return hierarchical_; }  // a free term needs another free one
  bool recoded() const { return recoded_; }            // a term has several codings

  // The coding whose span holds that of every other.
  const Indices& widest_columns(int term) const { return terms_[term].codings.back(); }
  Indices widest_columns(const Terms& terms) const;
  int width(int term) const { return static_cast<int>(widest_columns(term).size()); }
  // The columns of one term, and of all of them, in a model that has exactly these terms.
  const Indices& columns_in(int term, const Terms& model) const;
  Indices columns_of(const Terms& model) const;

  // Whether `term` is `other` or needs it, directly or not.
  bool brings(int term, int other) const;
  // Whether any term needs this one.
  bool is_needed(int term) const { return is_needed_[term]; }
  // A flag for each term: whether one of these needs it directly.
  std::vector<bool> needed_by(const Terms& terms) const;
  // Whether the model has all that its terms need.
  bool has_needs(const Terms& model) const;
  // The terms that can leave the model without breaking a rule.
  Terms droppable(const Terms& model) const;
  // Removes the free terms that need a term which is neither fixed nor free.
  void remove_orphans(const Terms& fixed, Terms& free) const;
  // All the terms, each after those that it needs.
  const Terms& needs_first_order() const { return needs_first_; }
  std::vector<bool> flags_of(const Terms& terms) const;

 private:
  void sort_by_needs();
  void close_needs();
  void apply_roles();

  std::vector<Term> terms_;
  std::vector<int> term_of_;
  Terms needs_first_;
  std::vector<std::vector<std::uint64_t>> all_needs_;  // a bit for each term, or empty if it needs none
  std::vector<bool> is_needed_;
  Terms forced_;
  Terms free_;
  bool grouped_ = false;
  bool hierarchical_ = false;
  bool recoded_ = false;
};

}  // namespace leapfit
