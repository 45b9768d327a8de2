#include "search/tableau.hpp"

#include <algorithm>

#include "qr/reflect.hpp"

namespace leapfit::search {
namespace {

// Sweeping out a member whose variance inflation is above this would cancel most digits.
constexpr double kMostInflation = 1e7;

}  // namespace

const Vector& LazyGram::column(int j) {
  if (columns_[j].size() == 0) {
    const Index height = height_of(unit_.col(j));
    columns_[j].setZero(padded<double>(count() + 1));
    columns_[j].head(count() + 1).noalias() = unit_.topRows(height).transpose() * unit_.col(j).head(height);
    if (j < ridge_.size()) columns_[j][j] += ridge_[j] * ridge_[j];
  }
  return columns_[j];
}

Tableau::Tableau(LazyGram& gram)
    : gram_(&gram),
      count_(gram.count()),
      width_(padded<double>(count_ + 1)),
      diagonal_(width_, 1),
      is_out_(width_, 0),
      response_(gram.column(count_).data(), gram.column(count_).data() + width_),
      pivot_(width_) {
  std::fill_n(is_out_.begin(), count_, 1);
}

bool Tableau::add(int column, double least_pivot) {
  if (!(diagonal_[column] > least_pivot)) return false;
  const double* products = gram_->column(column).data();
  const auto product_with = [&](int place) { return products[members_[place]]; };
  combine_rows(rows_.data(), width_, size(), width_, product_with, pivot_.data());
  for (int j = 0; j < width_; j += kLanes) store(&pivot_[j], load(products + j) - load(&pivot_[j]));
  for (int place = 0; place < size(); ++place) pivot_[members_[place]] = row(place)[column];
  const double inverse = sweep(column, 1);

  members_.push_back(column);
  is_out_[column] = 0;
  rows_.resize(Index{size()} * width_);
  double* const own = writable_row(size() - 1);
  for (int j = 0; j < width_; j += kLanes) store(own + j, load(&pivot_[j]) * inverse);
  own[column] = -inverse;
  return true;
}

void Tableau::remove(int place) {
  const int column = members_[place];
  std::copy_n(row(place), width_, pivot_.data());
  if (place + 1 < size()) std::copy_n(row(size() - 1), width_, writable_row(place));
  members_[place] = members_.back();
  members_.pop_back();
  is_out_[column] = 1;
  if (-diagonal_[column] < kMostInflation) {
    sweep(column, -1);
    return;
  }
  const std::vector<int> rest = members_;
  *this = Tableau(*gram_);
  for (const int member : rest) add(member);
}

bool Tableau::add_best() {
  const std::optional<Addition> best = best_addition(response_.data(), 0, 0, -1);
  return best && add(best->column);
}

void Tableau::remove_worst() {
  int worst = 0;
  for (int place = 1; place < size(); ++place) {
    if (cost(place) < cost(worst)) worst = place;
  }
  remove(worst);
}

bool Tableau::swap_best() {
  double gain = least_gain(rss());
  std::optional<int> leaving;
  int entering = 0;
  for (int place = 0; place < size(); ++place) {
    const double inverse = -1 / diagonal_[members_[place]];
    const double price = cost(place);
    const auto best = best_addition(row(place), row(place)[count_] * inverse, inverse, price + gain);
    if (!best) continue;
    gain = best->gain - price;
    leaving = place;
    entering = best->column;
  }
  if (!leaving) return false;
  remove(*leaving);
  return add(entering);
}

void Tableau::move_to(const std::vector<int>& sorted_members) {
  for (int place = size() - 1; place >= 0; place = std::min(place, size()) - 1) {
    if (!std::binary_search(sorted_members.begin(), sorted_members.end(), members_[place])) remove(place);
  }
  for (const int column : sorted_members) {
    if (!holds(column)) add(column);
  }
}

double Tableau::cost(int place) const {
  const double coef = row(place)[count_];
  return -coef * coef / diagonal_[members_[place]];
}

// Sweeps on the column whose row is in `pivot_`: in for a sign of 1, and out for -1.
double Tableau::sweep(int column, double sign) {
  const double inverse = 1 / diagonal_[column];
  const auto update = [&](double* entries) {
    const double times = entries[column] * inverse;
    for (int j = 0; j < width_; j += kLanes) {
      store(entries + j, less_product(load(entries + j), load(&pivot_[j]), times));
    }
    entries[column] = sign * times;
  };
  for (int place = 0; place < size(); ++place) update(writable_row(place));
  update(response_.data());
  for (int j = 0; j < width_; j += kLanes) {
    store(&diagonal_[j], less_product(load(&diagonal_[j]), load(&pivot_[j]), load(&pivot_[j]) * inverse));
  }
  diagonal_[column] = -inverse;
  return inverse;
}

// The column that gains most, if more than `needed`, once the member whose row is `leaving` has gone.
std::optional<Tableau::Addition> Tableau::best_addition(const double* leaving, double times, double inverse,
                                                        double needed) {
  Doubles most = needed;
  for (int j = 0; j < width_; j += kLanes) {
    const Doubles coef = load(leaving + j);
    const Doubles product = add_product(load(&response_[j]), coef, times);
    const Doubles remainder = add_product(load(&diagonal_[j]), coef, coef * inverse);
    const Doubles usable = kLeastPivot < remainder * load(&is_out_[j]);
    const Doubles gain = (usable & (product * product / remainder)) + ((usable & 2.0) - 2.0);  // or else -2
    store(&pivot_[j], gain);
    most = max(most, gain);
  }
  if (!any(needed < most)) return std::nullopt;
  const int column = position_of_largest(pivot_.data(), count_);
  return Addition{column, pivot_[column]};
}

}  // namespace leapfit::search
