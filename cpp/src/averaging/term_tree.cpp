#include "averaging/term_tree.hpp"

namespace leapfit::averaging {
namespace {

constexpr double kClearNoiseShare = 0.01;  // as in SubsetFitter::clearly_independent
constexpr double kRoundingSlack = 1e-4;    // in a log ceiling

// The logarithm of the sum over k of (count choose k) exp(log_term(k)).
template <class LogTerm>
double log_binomial_sum(Index count, Index most, const LogTerm& log_term) {
  double total = -kInfinity;
  double log_choices = 0;
  for (Index k = 0; k <= std::min(count, most); ++k) {
    if (k > 0) log_choices += std::log(static_cast<double>(count - k + 1) / static_cast<double>(k));
    total = log_sum(total, log_choices + log_term(k));
  }
  return total;
}

}  // namespace

double log_subset_count(Index count, Index most) {
  return log_binomial_sum(count, most, [](Index) { return 0.0; });
}

TermTree::TermTree(const ModelSpace& space)
    : space_(space),
      rules_(space.rules),
      fitter_(space.scaled, space.rules),
      qr_(space.scaled),
      gram_tree_(space),
      affects_coding_(space.rules.count()) {
  for (int term = 0; term < rules_.count(); ++term) {
    if (rules_[term].codings.size() > 1) affects_coding_[term] = true;
    for (const Indices& triggers : rules_[term].switches) {
      for (const Index trigger : triggers) affects_coding_[trigger] = true;
    }
  }
}

bool TermTree::is_simple(int term, const std::vector<bool>& needed) const {
  return rules_.width(term) == 1 && !needed[term] && !affects_coding_[term];
}

// The first free term whose column the rank rule might call aliased, or -1.
int TermTree::first_dependent(const Indices& slopes, const Terms& free) {
  qr_.pop_to(0);
  if (space_.scaled.factor.intercept) qr_.push(0);
  for (const Index column : slopes) {
    if (!qr_.push(column)) return free.front();
  }
  for (const int term : free) {
    qr_.push(rules_.widest_columns(term).front());
    if (!(qr_.last_noise_share() < kClearNoiseShare)) return term;
  }
  return -1;
}

// No model fits better than `least_rss`. Without hierarchy or recoding, each term of a candidate adds to its
// rank. Recoding may lower the rank of the fixed terms.
double TermTree::ceiling_of(const Subtree& subtree, double least_rss) const {
  const Index size = length(subtree.fixed);
  const Index rank = rules_.recoded() ? 0 : fitter_.rank();
  const bool rank_grows = !rules_.hierarchical() && !rules_.recoded();
  const double log_factors = log_binomial_sum(length(subtree.free), space_.max_size - size, [&](Index added) {
    return space_.log_factor(rank + (rank_grows ? added : 0), size + added);
  });
  return log_factors - space_.power() * std::log(space_.loss(least_rss)) + kRoundingSlack;
}

TermTree::Plan TermTree::plan_for(const Subtree& subtree, std::int64_t& work) {
  const auto& [fixed, free, log_cap] = subtree;
  const Index room = space_.max_size - length(fixed);
  if (room < 0) return {-kInfinity};
  work += kWorkOfFit + space_.design() + space_.columns.rows() * length(fixed);
  fitter_.fit(fixed);
  if (room == 0 || free.empty()) {
    if (fitter_.has_redundant_term()) return {-kInfinity};
    const double log_weight = space_.log_weight(space_.rss_of(fitter_), fitter_.rank(), length(fixed));
    return {std::min(log_cap, log_weight + kRoundingSlack)};
  }
  if (!rules_.recoded() && fitter_.redundant_term(free)) return {-kInfinity};

  // A QR of all the columns bounds nothing if they could fit the rows, and may cost more than the models do.
  const Indices widest = rules_.widest_columns(joined(fixed, free));
  const Index count = length(free);
  constexpr double kLeastModelsAsPower = 3;
  const bool repays_qr = length(widest) + space_.scaled.factor.intercept <= space_.scaled.factor.nobs &&
                         (room >= count || log_subset_count(count, room) >
                                               kLeastModelsAsPower * std::log(static_cast<double>(count)));
  const std::vector<bool> needed = rules_.needed_by(free);
  const auto complex =
      std::find_if(free.begin(), free.end(), [&](int term) { return !is_simple(term, needed); });
  int branch = complex == free.end() ? free.front() : *complex;
  if (!repays_qr) return {std::min(log_cap, ceiling_of(subtree, 0)), branch};

  work += space_.columns.rows() * length(widest) * length(widest) / 2;
  if (complex == free.end() && !fitter_.has_redundant_term()) {
    Indices chosen = space_.slopes_of(fitter_);
    branch = first_dependent(chosen, free);
    if (branch < 0) {
      for (const int term : free) chosen.push_back(rules_.widest_columns(term).front());
      gram_tree_.load(fixed, free, chosen, space_.triangle(chosen));
      branch = gram_tree_.branch();
      if (gram_tree_.is_accurate()) return {std::min(log_cap, gram_tree_.log_ceiling()), branch, true};
    }
  }
  const double least_norm = space_.triangle(widest)(length(widest), length(widest));
  return {std::min(log_cap, ceiling_of(subtree, least_norm * least_norm)), branch};
}

Subtree TermTree::split(Subtree& subtree, const Plan& plan) const {
  Subtree with{subtree.fixed, {}, plan.log_ceiling};
  Terms rest;
  for (const int term : subtree.free) {
    (rules_.brings(plan.branch, term) ? with.fixed : with.free).push_back(term);
    if (!rules_.brings(term, plan.branch)) rest.push_back(term);
  }
  with.fixed = sorted(std::move(with.fixed));
  subtree.free = std::move(rest);
  subtree.log_cap = plan.log_ceiling;
  return with;
}

void TermTree::add(Subtree subtree, Tally& tally, Pass& pass) {
  while (true) {
    const Plan plan = plan_for(subtree, pass.work);
    if (pass.omits(plan.log_ceiling)) return;
    if (plan.by_gram) return tally.merge(gram_tree_.tally_of_all(plan.log_ceiling, pass));
    if (plan.branch >= 0) {
      add(split(subtree, plan), tally, pass);
      continue;
    }
    if (plan.log_ceiling >= pass.log_earlier_threshold) return;
    const Indices slopes = space_.slopes_of(fitter_);
    const Tally model = space_.tally_of_model(subtree.fixed, slopes, space_.triangle(slopes));
    tally.merge(model);
    pass.top.offer(subtree.fixed, model.log_weight);
    ++pass.models;
    return;
  }
}

}  // namespace leapfit::averaging
