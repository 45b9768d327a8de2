// Fits one set of terms after another, and says whether each is a candidate (see terms.hpp).
#pragma once

#include <memory>
#include <optional>

#include "models/incremental_qr.hpp"
#include "models/term_rules.hpp"

namespace leapfit {

// The response less a subset's fit, without any ridge, in the rows and units of the scaled factor.
Vector residual_of(const ScaledFactor& factor, const Subset& subset);

class SubsetFitter {
 public:
  SubsetFitter(const ScaledFactor& factor, const TermRules& rules);

  // Fits the terms in the order given. It costs O(p k) for each column after those that the last fit began
  // with too. The fit is the subset's own if the terms are sorted, or if `clearly_independent()`.
  void fit(const Terms& terms);

  Index rank() const { return qr_.depth() - factor_.factor.intercept; }  // without the intercept
  // The design columns that are not aliased, with the intercept.
  const Indices& columns() const { return qr_.columns(); }
  bool has_aliased() const { return length(steps_) > qr_.depth(); }
  // Whether the rank rule would keep every column in any order.
  bool clearly_independent() const;

  // In the data's units.
  double residual_norm() const;
  double error() const { return error_of(qr_.coefficients()); }
  Subset subset() const;

  // Whether a term could leave, within the rules, without changing the span.
  bool has_redundant_term() { return redundant_term().has_value(); }
  // The last such term that none of `dependents` needs.
  std::optional<int> redundant_term(const Terms& dependents = {});

 private:
  // The offer of one column to the QR.
  struct Step {
    Index column;
    Index depth;         // of the QR before it
    double noise_share;  // see IncrementalQr
    Indices support;     // if it is aliased, the columns that it depends on
  };

  void push(Index column);
  double error_of(const Vector& coef) const;
  bool may_be_redundant(int term) const;
  bool is_redundant(int term);

  const ScaledFactor& factor_;
  const TermRules& rules_;
  IncrementalQr qr_;
  Terms terms_;
  std::vector<Step> steps_;
  std::unique_ptr<SubsetFitter> smaller_;  // for the fits without one term
};

}  // namespace leapfit
