#include "search/podium.hpp"

#include <algorithm>
#include <cmath>

namespace leapfit::search {
namespace {

// More than the logarithm of any ratio of residuals, so a higher charge would change no order.
constexpr double kOverwhelming = 50;

bool wins_tie(int size, const Indices& terms, const Model& other) {
  return std::tie(size, terms) < std::tie(other.size, other.subset.terms);
}

}  // namespace

Podium::Podium(const Candidates& candidates)
    : candidates_(candidates),
      charge_(candidates.most_size + 1, 0),
      offset_(charge_.size(), 0),
      ranks_(charge_.size()),
      cutoffs_(charge_.size()) {
  const double parameter = candidates.options.parameter, df = static_cast<double>(candidates.most_columns);
  const int least = candidates.least_size();
  for (int size = 0; size <= candidates.most_size; ++size) {
    switch (candidates.options.criterion) {
      case Criterion::penalty:
        charge_[size] =
            std::min(parameter / 2 / candidates.nobs(), kOverwhelming) * std::max(size - least, 0);
        break;
      case Criterion::cp:
        offset_[size] = 2 * size * std::pow(parameter / candidates.response_norm, 2);
        break;
      case Criterion::adjusted:
        charge_[size] = size < df ? std::log(df / (df - size)) / 2 : 2 * kOverwhelming;
        break;
      case Criterion::none:
        break;
    }
    cutoffs_[size] = kInfinity;
  }
}

Podium::Podium(const Podium& other)
    : candidates_(other.candidates_),
      charge_(other.charge_),
      offset_(other.offset_),
      ranks_(other.ranks_),
      present_(other.present_),
      cutoffs_(charge_.size()),
      contested_(other.contested()) {
  for (int size = 0; size < length(cutoffs_); ++size) cutoffs_[size] = other.cutoff(size);
}

double Podium::level(int size, double norm) const {
  return std::sqrt(std::pow(std::max(norm, candidates_.perfect_norm), 2) + offset_[size]);
}

double Podium::value(int size, double norm) const { return charge_[size] + std::log(level(size, norm)); }

bool Podium::offer(Terms terms) {
  std::sort(terms.begin(), terms.end());
  if (const std::lock_guard lock(mutex_); present_.count({terms.begin(), terms.end()})) return false;
  if (!candidates_.admits(terms)) return false;
  std::vector<Model> fitted = candidates_.fit_prefixes(terms, length(terms));
  if (fitted.empty()) return true;
  if (candidates_.options.gap > 0) {
    if (fitted[0].norm > cutoff(fitted[0].size)) return true;
    contested_ = true;  // which of the models within the gap comes first depends on the threads
  }
  return !place_with_copies(std::move(fitted[0])).won_outright;
}

void Podium::seed(Model model) {
  if (model.size >= candidates_.least_size() && model.size <= candidates_.most_size &&
      length(model.subset.terms) <= candidates_.options.max_size) {
    place_with_copies(std::move(model));
  }
}

// A copy of a column comes later than its original, so the subsets with copies are tried from the earliest
// on.
Podium::Outcome Podium::place_with_copies(Model model) {
  Terms terms(model.subset.terms.begin(), model.subset.terms.end());
  const Outcome outcome = place(std::move(model));
  std::set<Terms> waiting;
  for (Index placed = 1; outcome.placed && placed < candidates_.options.nbest; ++placed) {
    for (Index i = 0; i < length(terms); ++i) {
      if (candidates_.next_copy[terms[i]] < 0) continue;
      Terms variant = terms;
      variant[i] = candidates_.next_copy[terms[i]];
      std::sort(variant.begin(), variant.end());
      waiting.insert(std::move(variant));
    }
    if (waiting.empty()) break;
    terms = std::move(waiting.extract(waiting.begin()).value());
    std::vector<Model> fitted = candidates_.fit_prefixes(terms, length(terms));
    if (fitted.empty() || !place(std::move(fitted[0])).placed) break;
  }
  return outcome;
}

Podium::Outcome Podium::place(Model model) {
  const int size = model.size;
  const double own = value(size, model.norm);
  const double error = std::log1p(model.error / level(size, model.norm)) + 4 * kEpsilon * charge_[size];
  const std::lock_guard lock(mutex_);
  if (present_.count(model.subset.terms)) return {};
  std::vector<Entry>& rank = ranks_[slot(size)];
  const Entry* last = last_place(size);
  const bool won_outright = !last || own < last->value - last->error;

  const auto behind = std::partition_point(rank.begin(), rank.end(), [&](const Entry& other) {
    if (std::abs(own - other.value) > std::min(error, other.error)) return other.value < own;
    contested_ = true;
    return !wins_tie(size, model.subset.terms, other.model);
  });
  if (last && behind == rank.end()) return {};
  present_.insert(model.subset.terms);
  rank.insert(behind, {std::move(model), own, error});
  if (last) present_.erase(rank.back().model.subset.terms), rank.pop_back();
  lower_cutoffs(size);
  return {true, won_outright};
}

const Podium::Entry* Podium::last_place(int size) const {
  const std::vector<Entry>& rank = ranks_[slot(size)];
  return length(rank) == candidates_.options.nbest ? &rank.back() : nullptr;
}

void Podium::lower_cutoffs(int size) {
  const Entry* last = last_place(size);
  if (!last) return;
  const bool all = candidates_.sized_by_columns();
  for (int k = all ? 0 : size; k <= (all ? candidates_.most_size : size); ++k) {
    const double rss = std::exp(2 * (last->value + last->error - charge_[k])) - offset_[k];
    const double norm = std::sqrt(std::max(rss, 0.0) / (1 + candidates_.options.gap));
    cutoffs_[k] = norm < candidates_.perfect_norm ? -1 : norm;  // no model counts as better than perfect
  }
  version_.fetch_add(1, std::memory_order_release);
}

bool Podium::at_best_ties(int size, double floor) const {
  const std::lock_guard lock(mutex_);
  const Entry* last = last_place(size);
  return last && value(size, floor) >= last->value - last->error;
}

bool Podium::loses_tie(int size, const Terms& first) {
  const std::lock_guard lock(mutex_);
  if (wins_tie(size, {first.begin(), first.end()}, last_place(size)->model)) return false;
  return contested_ = true;
}

std::vector<Model> Podium::take_models() {
  std::vector<Model> models;
  for (std::vector<Entry>& rank : ranks_) {
    for (Entry& entry : rank) models.push_back(std::move(entry.model));
  }
  return models;
}

}  // namespace leapfit::search
