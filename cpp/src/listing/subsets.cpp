#include "leapfit/listing.hpp"
#include "listing/subset_walk.hpp"
#include "models/subset_fitter.hpp"

namespace leapfit {
namespace {

constexpr Index kFlopsBetweenStopChecks = 1 << 22;

// Whether a term that is redundant in a set is so in every set that holds it.
bool redundancy_persists(const TermRules& rules) { return !rules.hierarchical() && !rules.recoded(); }

// The number of subsets that the rules allow, or `most` + 1 if there are more.
Index count_allowed(SubsetWalk walk, Index most) {
  Index count = 0;
  do {
    count += walk.is_allowed();
  } while (count <= most && walk.advance());
  return count;
}

class Lister {
 public:
  Lister(const Factor& factor, const VectorIn& tolerance, const TermRules& rules, Index most_models)
      : scaled_(factor, tolerance), rules_(rules), fitter_(scaled_, rules), ranks_(rules.count() + 1) {
    listing_.fits.residual_norms.resize(most_models);
    listing_.fits.errors.resize(most_models);
    listing_.which.setZero(most_models, factor.design() - factor.intercept);
  }

  Listing run(SubsetWalk walk, const StopToken& stop) {
    Index flops = 0;
    bool more = true;
    while (more) {
      const Terms& terms = walk.terms();
      fitter_.fit(terms);
      ranks_[terms.size()] = fitter_.rank();
      const bool redundant = fitter_.has_redundant_term();
      if (walk.is_allowed() && !redundant) record(terms);

      const Index columns = fitter_.rank() + 1;
      const Index width = terms.empty() ? 1 : rules_.width(terms.back());
      flops += scaled_.rows() * columns * (fitter_.has_aliased() ? columns + width : width);
      if (flops > kFlopsBetweenStopChecks) {
        flops = 0;
        stop.throw_if_requested();
      }
      more = redundant && stays_redundant(terms) ? walk.skip() : walk.advance();
    }
    return finish();
  }

 private:
  // For a set with a redundant term: whether every set that begins with it has one too.
  bool stays_redundant(const Terms& terms) const {
    if (redundancy_persists(rules_)) return true;
    const int last = terms.back();
    const bool adds_nothing = ranks_[terms.size()] == ranks_[terms.size() - 1];
    return adds_nothing && !rules_.recoded() && !rules_.is_forced(last) && !rules_.is_needed(last);
  }

  void record(const Terms& terms) {
    Fits& fits = listing_.fits;
    const Index model = length(fits.sizes);
    fits.sizes.push_back(length(terms));
    fits.ranks.push_back(fitter_.rank());
    fits.residual_norms[model] = fitter_.residual_norm();
    fits.errors[model] = fitter_.error();

    const Index intercept = scaled_.factor.intercept;
    const Indices& kept = fitter_.columns();
    for (Index k = intercept; k < length(kept); ++k) listing_.which(model, kept[k] - intercept) = true;
    if (!fitter_.has_aliased()) return;
    if (listing_.aliased.rows() == 0) listing_.aliased.setZero(listing_.which.rows(), listing_.which.cols());
    for (const Index column : rules_.columns_of(terms)) {
      listing_.aliased(model, column - intercept) = !listing_.which(model, column - intercept);
      listing_.which(model, column - intercept) = true;
    }
  }

  Listing finish() {
    const Index models = length(listing_.fits.sizes);
    listing_.fits.residual_norms.conservativeResize(models);
    listing_.fits.errors.conservativeResize(models);
    listing_.which.conservativeResize(models, Eigen::NoChange);
    if (listing_.aliased.rows() > 0) listing_.aliased.conservativeResize(models, Eigen::NoChange);
    return std::move(listing_);
  }

  const ScaledFactor scaled_;
  const TermRules& rules_;
  SubsetFitter fitter_;
  Indices ranks_;  // of the sets that the current one begins with, by size
  Listing listing_;
};

}  // namespace

std::optional<Listing> list_subsets(const Factor& factor, const VectorIn& tolerance,
                                    const std::vector<Term>& terms, Index max_size, Index most_models,
                                    const StopToken& stop) {
  const TermRules rules(factor, terms);
  if (redundancy_persists(rules)) {  // then each free term of a candidate adds to its rank
    max_size = std::min(max_size, length(rules.forced()) + factor.nobs - factor.intercept);
  }
  const SubsetWalk walk(rules, max_size);
  const Index count = count_allowed(walk, most_models);
  if (count > most_models) return std::nullopt;
  return Lister(factor, tolerance, rules, count).run(walk, stop);
}

}  // namespace leapfit
