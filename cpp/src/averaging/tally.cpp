#include "averaging/tally.hpp"

namespace leapfit::averaging {

Tally::Tally(Index design, Index terms)
    : mean(Vector::Zero(design)),
      variance(Vector::Zero(design)),
      inclusion(Vector::Zero(terms)),
      sizes(Vector::Zero(terms + 1)) {}

// Variances merge about their own means (Chan, Golub and LeVeque 1979), so no large squares cancel.
void Tally::merge(const Tally& other) {
  if (other.log_weight == -kInfinity) return;
  const double larger = std::max(log_weight, other.log_weight);
  double own = std::exp(log_weight - larger);
  double theirs = std::exp(other.log_weight - larger);
  const double total = own + theirs;
  own /= total;
  theirs /= total;
  log_weight = larger + std::log(total);
  variance = own * variance + theirs * other.variance + own * theirs * (mean - other.mean).cwiseAbs2();
  mean = own * mean + theirs * other.mean;
  residual_variance = own * residual_variance + theirs * other.residual_variance;
  inclusion = own * inclusion + theirs * other.inclusion;
  sizes = own * sizes + theirs * other.sizes;
}

void TopModels::offer(const Terms& terms, double log_weight, std::int64_t times) {
  if (const auto known = offers_.find(terms); known != offers_.end()) {
    known->second += times;
    return;
  }
  if (log_weight < cutoff()) return;
  offers_.emplace(terms, times);
  order_.emplace(-log_weight, terms);
  if (length(order_) <= capacity_) return;
  const auto lightest = std::prev(order_.end());
  offers_.erase(lightest->second);
  order_.erase(lightest);
}

void TopModels::merge(const TopModels& other) {
  for (const auto& [key, terms] : other.order_) offer(terms, -key, other.offers_.at(terms));
}

std::vector<TopModels::Model> TopModels::heaviest_first() const {
  std::vector<Model> models;
  for (const auto& [key, terms] : order_) models.push_back({terms, -key, offers_.at(terms)});
  return models;
}

}  // namespace leapfit::averaging
