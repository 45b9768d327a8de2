#include "search/search_space.hpp"

#include <algorithm>
#include <numeric>

#include "search/basis.hpp"
#include "search/least_eigenvalue.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// Each term of a candidate adds to its rank, unless a rule holds it in or it recodes another.
Index most_added_terms(const TermRules& rules, const Terms& free, Index rank) {
  if (rules.recoded()) return length(free);
  const Index held = std::count_if(free.begin(), free.end(), [&](int term) { return rules.is_needed(term); });
  return std::min(length(free), held + rank);
}

}  // namespace

SearchSpace::SearchSpace(const Factor& source, const VectorIn& tolerances, const SearchOptions& settings)
    : options(settings),
      tolerance(tolerances),
      factor(source, tolerances, settings.ridge),
      rules(source, settings.terms),
      ranking(source, tolerances, settings.criterion, settings.terms) {
  prepare();
  const auto last_row = source.r.bottomRows<1>();
  if (last_row.head(source.design()).isZero(0)) {
    least_norm = std::abs(last_row[source.design()]) / ranking.response_norm();
  }
}

SearchSpace::SearchSpace(const Problem& problem, const Factor& response, const VectorIn& tolerances,
                         const SearchOptions& settings)
    : options(settings),
      tolerance(tolerances),
      factor(problem, response, tolerances, settings.ridge, settings.threads),
      rules(problem.design(), problem.intercept, settings.terms),
      ranking(response, tolerances.head(response.design()), settings.criterion, {}) {
  prepare();
}

void SearchSpace::prepare() {
  if (length(rules.forced()) > options.max_size) {
    throw std::invalid_argument("max_size is less than the size of force_in, with all that it needs");
  }
  if (sized_by_rank() && (factor.has_ridge() || factor.reads_rows())) {
    throw std::invalid_argument("a search with a ridge, or from the rows, takes no criterion but l0");
  }
  const Index columns = length(rules.widest_columns(rules.free()));
  const bool is_path = options.method == Method::forward || options.method == Method::backward;
  const bool is_tall = factor.design() < factor.factor.nobs;

  const Index most_root_columns = is_tall ? kMostInverseColumns : tuning::kMostRidgeRootColumns;
  const bool keeps_root = is_path || rules.recoded() ||
                          (!factor.reads_rows() && (!factor.has_ridge() || columns <= most_root_columns));
  const bool gains_from_ridge_bound = is_tall ? columns > kMostInverseColumns : factor.has_ridge();
  if (!keeps_root || (gains_from_ridge_bound && options.method == Method::exhaustive && !rules.recoded())) {
    unit_columns_ = std::make_unique<UnitColumns>(factor, options.threads);
  }

  if (keeps_root) {
    root_ = std::make_unique<ProjectedProblem>(*this, rules.forced(), rules.free());
    exchanges = Exchanges(*this, *root_);
    free = exchanges.without_copies(root_->terms);
    if (free != root_->terms) root_ = std::make_unique<ProjectedProblem>(*this, rules.forced(), free);
    find_sizes(rules.recoded() ? 0 : root_->fixed_rank);
    return;
  }
  for (const int term : rules.free()) {
    const Indices& own = rules.widest_columns(term);
    const bool is_constant =
        std::all_of(own.begin(), own.end(), [&](Index j) { return factor.is_constant(j); });
    if (!is_constant || rules.is_needed(term)) free.push_back(term);
  }
  find_sizes(ProjectedProblem(*this, rules.forced(), {}).fixed_rank);
}

void SearchSpace::find_least_eigenvalue(const StopToken& stop) {
  const bool is_tall = factor.design() < factor.factor.nobs;
  if (!unit_columns_ || !is_tall || options.method != Method::exhaustive ||
      options.ridge >= tuning::kAmpleRidge)
    return;
  const Indices columns = rules.widest_columns(sorted(joined(rules.forced(), free)));
  least_eigenvalue = least_eigenvalue_bound(*unit_columns_, columns, options.threads, stop);
}

SearchSpace::~SearchSpace() = default;

int SearchSpace::most_added_size(const Terms& terms, Index rank) const {
  return size_of(most_added_terms(rules, terms, rank), rank);
}

// `forced_rank` may be too low, if the coding of the forced terms is not yet known.
void SearchSpace::find_sizes(Index forced_rank) {
  const Index forced = length(rules.forced());
  const Index most_rank = factor.most_rank() - factor.factor.intercept;
  const Index most_terms = std::min(options.max_size, forced + length(free));
  const Index held = most_added_terms(rules, free, 0);
  const auto most_terms_at = [&](Index rank) {
    return std::min(most_terms, forced + held + rank - forced_rank);
  };

  if (!sized_by_rank()) {
    least_size = static_cast<int>(std::max({forced, options.min_size, Index{by_criterion() ? 0 : 1}}));
    most_size = static_cast<int>(most_terms_at(most_rank));
    // With l0, a model must pay less for its terms than a perfect fit gains on the smallest models.
    const double term_cost = by_criterion() ? ranking.term_cost() : 0;
    const double affordable = least_size + static_cast<double>(options.nbest) + 1 / term_cost;
    if (term_cost > 0 && affordable < most_size) most_size = static_cast<int>(affordable);
    for (int size = 0; size <= most_size; ++size) term_counts_.emplace_back(size, size);
    return;
  }

  Terms widest_first = free;
  std::sort(widest_first.begin(), widest_first.end(),
            [&](int a, int b) { return rules.width(a) > rules.width(b); });
  Index reach = rules.recoded() ? length(rules.widest_columns(rules.forced())) : forced_rank;
  for (Index rank = 0, fewest = forced; rank <= most_rank; ++rank) {
    if (reach < rank) {
      if (fewest == most_terms) break;
      reach += rules.width(widest_first[fewest - forced]);
      ++fewest;
    }
    term_counts_.emplace_back(fewest, std::max(fewest, most_terms_at(rank)));
  }
  least_size = static_cast<int>(forced_rank);
  most_size = static_cast<int>(term_counts_.size()) - 1;
}

// Every criterion is concave in the number of terms, so its least is at one end of their range.
Ranking::Score SearchSpace::best_score(int size, double norm) const {
  const auto [fewest, most] = term_counts_[size];
  const Ranking::Score first = ranking.score(norm, size, fewest);
  if (fewest == most) return first;
  const Ranking::Score second = ranking.score(norm, size, most);
  return second.value < first.value ? second : first;
}

double SearchSpace::largest_norm_for(int size, double value) const {
  const auto [fewest, most] = term_counts_[size];
  const double norm = ranking.norm_for(value, size, fewest);
  return fewest == most ? norm : std::max(norm, ranking.norm_for(value, size, most));
}

}  // namespace leapfit::search
