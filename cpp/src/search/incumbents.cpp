#include "search/incumbents.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace leapfit::search {
namespace {

// Scores are plainly equal within this share of the resolution, and plainly apart beyond this multiple.
constexpr double kPlainlyEqual = 1.0 / 8;
constexpr double kPlainlyApart = 2;

Terms terms_of(const Subset& subset) { return {subset.terms.begin(), subset.terms.end()}; }

}  // namespace

bool Incumbents::ByPlace::operator()(const Model& a, const Model& b) const {
  return std::tie(a.score.value, a.size, a.subset.terms) < std::tie(b.score.value, b.size, b.subset.terms);
}

Incumbents::Incumbents(const SearchSpace& space)
    : space_(space), lists_(space.most_size + 1), cutoffs_(space.most_size + 1) {
  for (int size = 0; size < length(cutoffs_); ++size) cutoffs_[size] = ceiling(size);
}

Incumbents::Incumbents(const Incumbents& other)
    : space_(other.space_),
      lists_(other.lists_),
      present_(other.present_),
      cutoffs_(other.cutoffs_.size()),
      order_dependent_(other.order_dependent()) {
  for (int size = 0; size < length(cutoffs_); ++size) cutoffs_[size] = other.cutoff(size);
}

bool Incumbents::holds(const Terms& terms) const {
  const std::lock_guard lock(mutex_);
  return present_.count(terms) > 0;
}

std::optional<Model> Incumbents::model_of(SubsetFitter& fitter) const {
  const Ranking& ranking = space_.ranking;
  Subset subset = fitter.subset();
  const Index terms = length(subset.terms);
  const int size = space_.size_of(terms, fitter.rank());
  if (size < space_.least_size || size > space_.most_size || terms > space_.options.max_size)
    return std::nullopt;
  if (fitter.has_redundant_term()) return std::nullopt;
  const double norm = ranking.assured_norm(subset.residual_norm / ranking.response_norm(),
                                           subset.error / ranking.response_norm());
  return Model{std::move(subset), size, norm, ranking.score(norm, fitter.rank(), terms)};
}

bool Incumbents::offer(Terms terms, SubsetFitter& fitter) {
  if (length(terms) > space_.options.max_size || !space_.rules.has_needs(terms)) return false;
  terms = space_.exchanges.earliest_equivalent(sorted(std::move(terms)));
  if (holds(terms)) return false;
  fitter.fit(terms);
  std::optional<Model> model = model_of(fitter);
  if (!model) return true;
  if (space_.options.gap > 0) {
    if (model->assured_norm > cutoff(model->size)) return true;
    mark_order_dependent();  // which of the models within the gap comes first depends on the threads
  }
  return place_with_equivalents(std::move(*model)) != Outcome::placed;
}

void Incumbents::seed(const Terms& terms, SubsetFitter& fitter) {
  const Terms in_order = sorted(terms);
  const Terms earliest = space_.exchanges.earliest_equivalent(in_order);
  if (holds(earliest)) return;
  fitter.fit(terms);
  // Which columns are aliased depends on the order. The caller's fitter keeps its own, to build on.
  std::optional<SubsetFitter> own_fitter;
  if (terms != earliest && (in_order != earliest || !fitter.clearly_independent())) {
    own_fitter.emplace(space_.factor, space_.rules).fit(earliest);
  }
  std::optional<Model> model = model_of(own_fitter ? *own_fitter : fitter);
  if (model) place_with_equivalents(std::move(*model));
}

void Incumbents::merge(const Incumbents& other) {
  for (const Places& places : other.lists_) {
    for (const Model& model : places) place(model);
  }
}

void Incumbents::replace_with(Incumbents&& other) {
  lists_ = std::move(other.lists_);
  present_ = std::move(other.present_);
  cutoffs_ = std::move(other.cutoffs_);
}

// The equivalents of a subset tie with it and come later, so they are tried from the earliest on.
Incumbents::Outcome Incumbents::place_with_equivalents(Model model) {
  if (space_.options.nbest == 1 || !space_.options.equivalents || space_.exchanges.empty()) {
    return place(std::move(model));
  }
  Terms terms = terms_of(model.subset);
  const Outcome outcome = place(std::move(model));
  if (outcome == Outcome::rejected) return outcome;
  SubsetFitter fitter(space_.factor, space_.rules);
  std::set<Terms> waiting;
  for (Index placed = 1; placed < space_.options.nbest; ++placed) {
    for (Terms& later : space_.exchanges.later_equivalents(terms)) waiting.insert(std::move(later));
    if (waiting.empty()) break;
    terms = std::move(waiting.extract(waiting.begin()).value());
    fitter.fit(terms);
    if (std::optional<Model> equivalent = model_of(fitter)) place(std::move(*equivalent));
  }
  return outcome;
}

Incumbents::Outcome Incumbents::place(Model model) {
  const int size = model.size;
  Terms terms = terms_of(model.subset);
  const std::lock_guard lock(mutex_);
  if (present_.count(terms) || model.assured_norm > ceiling(size)) return Outcome::rejected;
  Places& places = lists_[list_of(size)];
  adopt_tied_score(model, places);

  const Model* last = last_place(size);
  if (last && !ByPlace()(model, *last)) return Outcome::rejected;
  if (model.score.value > worst_value_within(places)) return Outcome::rejected;
  const bool by_tie = last && model.score.value == last->score.value;
  if (last) drop_last(places);
  present_.insert(std::move(terms));
  places.insert(std::move(model));
  while (places.rbegin()->score.value > worst_value_within(places)) drop_last(places);
  lower_cutoffs(size);
  return by_tie ? Outcome::placed_by_tie : Outcome::placed;
}

void Incumbents::adopt_tied_score(Model& model, const Places& places) {
  if (places.empty()) return;
  const auto distance = [&](const Model& other) { return std::abs(other.score.value - model.score.value); };
  auto nearest = places.lower_bound(model.score.value);
  if (nearest == places.end() ||
      (nearest != places.begin() && distance(*std::prev(nearest)) < distance(*nearest))) {
    --nearest;
  }
  const double resolutions = distance(*nearest) / std::min(model.score.resolution, nearest->score.resolution);
  if (resolutions > kPlainlyEqual && resolutions < kPlainlyApart) mark_order_dependent();
  if (model.score.ties(nearest->score)) model.score = nearest->score;
}

const Model* Incumbents::last_place(int size) const {
  const Places& places = lists_[list_of(size)];
  return length(places) == space_.options.nbest ? &*places.rbegin() : nullptr;
}

double Incumbents::ceiling(int size) const {
  const std::vector<double>& ceilings = space_.options.ceilings;
  if (ceilings.empty()) return kInfinity;
  return size < length(ceilings) && ceilings[size] >= 0 ? ceilings[size] / space_.ranking.response_norm()
                                                        : -1;
}

// The worst score that `within` allows beside the best of these models.
double Incumbents::worst_value_within(const Places& places) const {
  if (space_.options.within == kInfinity || places.empty()) return kInfinity;
  const Ranking::Score& best = places.begin()->score;
  return space_.ranking.worse_by(best.value, space_.options.within) + best.resolution;
}

void Incumbents::drop_last(Places& places) {
  present_.erase(terms_of(places.rbegin()->subset));
  places.erase(std::prev(places.end()));
}

void Incumbents::lower_cutoffs(int size) {
  double worst = worst_value_within(lists_[list_of(size)]);
  if (const Model* last = last_place(size)) worst = last->score.value + last->score.resolution;
  if (worst == kInfinity) return;
  const int first = space_.by_criterion() ? 0 : size;
  const int end = space_.by_criterion() ? space_.most_size : size;
  for (int k = first; k <= end; ++k) {
    const double norm =
        std::min(ceiling(k), space_.largest_norm_for(k, worst) / std::sqrt(1 + space_.options.gap));
    cutoffs_[k] = norm < space_.ranking.perfect_norm() ? -1 : norm;  // no model counts as better than perfect
  }
  version_.fetch_add(1, std::memory_order_release);
}

bool Incumbents::at_best_ties(int size, double lower_bound) const {
  const Ranking::Score best = space_.best_score(size, lower_bound);
  const std::lock_guard lock(mutex_);
  const Model* last = last_place(size);
  return last && (best.value >= last->score.value || best.ties(last->score));
}

bool Incumbents::loses_tie(int size, const Terms& earliest) const {
  const Indices terms(earliest.begin(), earliest.end());
  const std::lock_guard lock(mutex_);
  const Model& last = *last_place(size);
  return std::tie(size, terms) >= std::tie(last.size, last.subset.terms);
}

bool Incumbents::last_place_is_uncertain(int size) const {
  const std::lock_guard lock(mutex_);
  const Model* last = last_place(size);
  return last && last->assured_norm > last->subset.residual_norm / space_.ranking.response_norm();
}

std::optional<Terms> Incumbents::best_terms(int size) const {
  const std::lock_guard lock(mutex_);
  const Places& places = lists_[list_of(size)];
  if (places.empty()) return std::nullopt;
  return terms_of(places.begin()->subset);
}

std::vector<Model> Incumbents::take_models() {
  std::vector<Model> models;
  for (Places& places : lists_) {
    while (!places.empty()) models.push_back(std::move(places.extract(places.begin()).value()));
  }
  return models;
}

}  // namespace leapfit::search
