#include "search/candidates.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "qr/reflect.hpp"
#include "scaling.hpp"

namespace leapfit::search {

Candidates::Candidates(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options)
    : options(options),
      most_columns(factor.nobs - factor.intercept),
      factor_(factor),
      tolerance_(tolerance),
      by_columns_(options.criterion != Criterion::none),
      terms_(options.terms),
      term_of_(factor.design(), -1) {
  for (Index j = factor.intercept; options.terms.empty() && j < factor.design(); ++j) terms_.push_back({{j}});
  for (int t = 0; t < term_count(); ++t) {
    for (const Index column : terms_[t].columns) term_of_[column] = t;
  }
  scale_columns();
  apply_rules();
  set_copies_aside();

  Terms widest = free;
  std::sort(widest.begin(), widest.end(), [&](int a, int b) { return width(a) > width(b); });
  widest.resize(std::min(length(free), options.max_size - length(forced)));
  most_size = static_cast<int>(std::min<Index>(size_of(forced) + size_of(widest), most_columns));
}

void Candidates::scale_columns() {
  const Index cols = factor_.r.cols(), design = factor_.design();
  Vector scale(cols), whole(cols);
  Matrix moderate(factor_.r.rows(), cols);
  for (Index j = 0; j < cols; ++j) {
    whole[j] = unshifted_norm(factor_, j);
    moderate.col(j) = factor_.r.col(j) * (scale[j] = moderating_scale(whole[j]));
  }
  if (factor_.intercept) reflect_first_column(moderate);
  unit_ = moderate.bottomRows(moderate.rows() - factor_.intercept);

  norms_.resize(cols), noise.setConstant(cols, kInfinity);
  double inflation = 1, response_inflation = 1;  // how much centring has magnified the data's rounding
  for (Index j = 0; j < cols; ++j) {
    const double norm = safe_norm(unit_.col(j));
    norms_[j] = norm / scale[j];
    if (norm == 0) continue;
    unit_.col(j) /= norm;
    const double ratio = whole[j] / norms_[j];
    if (j == design) {
      response_inflation = ratio;
    } else if ((noise[j] = tolerance_[j] * ratio) < 1) {
      inflation = std::max(inflation, ratio);
    }
  }
  const bool spare_row = unit_.rows() > 0 && unit_.bottomLeftCorner(1, design).isZero(0);
  least_norm = spare_row ? std::abs(unit_(unit_.rows() - 1, design)) : 0;
  response_norm = norms_[design] > 0 ? norms_[design] : 1;
  // A response that is constant but for rounding is fitted perfectly by anything.
  perfect_norm = 2 * kEpsilon * response_inflation >= 1
                     ? 1
                     : std::min(1e-10, 2 * kDefaultTolerance * (inflation + response_inflation));
}

void Candidates::apply_rules() {
  for (int t = 0; t < term_count(); ++t) {
    Indices& all = terms_[t].needs;
    for (Index next = 0; next < length(all); ++next) {
      for (const Index further : Indices(terms_[all[next]].needs)) {
        if (std::find(all.begin(), all.end(), further) == all.end()) all.push_back(further);
      }
    }
    all.erase(std::remove(all.begin(), all.end(), t), all.end());
    std::sort(all.begin(), all.end());
  }
  std::vector<bool> in(term_count());
  for (int t = 0; t < term_count(); ++t) {
    if (terms_[t].role != Term::Role::forced_in) continue;
    in[t] = true;
    for (const Index needed : needs(t)) in[needed] = true;
  }
  for (int t = 0; t < term_count(); ++t) {
    const bool out = terms_[t].role == Term::Role::forced_out;
    if (in[t] && out) throw std::invalid_argument("force_out has a term that force_in has or needs");
    // Most terms are single columns that are plainly not constant.
    const bool plain = width(t) == 1 && noise[terms_[t].columns[0]] < 0.1;
    if (!out) (in[t] ? forced : plain || !aliased({t}) ? free : unusable).push_back(t);
  }
  if (length(forced) > options.max_size) {
    throw std::invalid_argument("max_size is less than the size of force_in, with all that it needs");
  }
  if (!forced.empty() && aliased(forced)) {
    throw std::invalid_argument("force_in has a column that is constant or depends on its others");
  }
  remove_orphans(forced, free);
  exchangeable_.resize(term_count());
  for (const int t : free) exchangeable_[t] = width(t) == 1, grouped |= width(t) > 1;
  for (const int t : free) {
    for (const Index needed : needs(t)) {
      if (!in[needed]) hierarchical = true, exchangeable_[t] = exchangeable_[needed] = false;
    }
  }
}

bool Candidates::has_earlier_basis(const Terms& fixed, int spanned) const {
  if (!exchangeable_[spanned]) return false;
  const auto remainder = [&](const Terms& terms) {
    return project(columns_of(terms), terms_[spanned].columns).col(0).norm();
  };
  if (remainder(fixed) > kRoundingRemainder) return false;
  for (Index i = length(fixed) - 1; i >= 0; --i) {
    if (fixed[i] < spanned || !exchangeable_[fixed[i]]) continue;
    Terms others = fixed;
    others.erase(others.begin() + i);
    if (remainder(others) > 0.1) return true;  // so the exchange does not magnify rounding
  }
  return false;
}

// Each copy of a column would double the search. Copies have the same product with any vector, up to its
// sign.
void Candidates::set_copies_aside() {
  next_copy.assign(term_count(), -1);
  std::minstd_rand random;
  const Vector probe = Vector::NullaryExpr(unit_.rows(), [&] { return 1.0 * random() / random.max() - 0.5; });
  const double reach = kRoundingRemainder * probe.norm();
  std::vector<std::pair<double, Index>> products;
  for (const int t : free) {
    const Index j = terms_[t].columns[0];
    if (exchangeable_[t]) products.emplace_back(std::abs(unit_.col(j).dot(probe)), j);
  }
  std::sort(products.begin(), products.end());

  std::vector<bool> is_copy(term_count());
  for (auto first = products.begin(); first != products.end(); ++first) {
    const Index i = first->second;
    if (is_copy[term_of(i)] || next_copy[term_of(i)] >= 0) continue;
    Terms same;
    for (auto other = first + 1; other != products.end() && other->first - first->first <= reach; ++other) {
      const Index j = other->second;
      if (is_copy[term_of(j)] || next_copy[term_of(j)] >= 0) continue;
      const double apart =
          std::min((unit_.col(i) - unit_.col(j)).norm(), (unit_.col(i) + unit_.col(j)).norm());
      if (apart <= std::min(noise[i] + noise[j], kRoundingRemainder)) same.push_back(term_of(j));
    }
    if (same.empty()) continue;
    same.push_back(term_of(i));
    std::sort(same.begin(), same.end());
    for (Index k = 1; k < length(same); ++k) next_copy[same[k - 1]] = same[k], is_copy[same[k]] = true;
  }
  free.erase(std::remove_if(free.begin(), free.end(), [&](int t) { return is_copy[t]; }), free.end());
}

int Candidates::size_of(const Terms& terms) const {
  return std::accumulate(terms.begin(), terms.end(), 0, [&](int sum, int t) { return sum + size_of(t); });
}

Indices Candidates::columns_of(const Terms& terms) const {
  Indices columns;
  columns.reserve(terms.size() + 1);
  for (const int t : terms) columns.insert(columns.end(), terms_[t].columns.begin(), terms_[t].columns.end());
  return columns;
}

bool Candidates::brings(int term, int other) const {
  return term == other || std::binary_search(needs(term).begin(), needs(term).end(), other);
}

bool Candidates::admits(const Terms& terms) const {
  Terms whole = terms;
  remove_orphans({}, whole);
  return whole.size() == terms.size() && length(terms) <= options.max_size;
}

void Candidates::remove_orphans(const Terms& fixed, Terms& free) const {
  std::vector<bool> present(term_count());
  for (const int t : fixed) present[t] = true;
  for (const int t : free) present[t] = true;
  const auto orphan = [&](int t) {
    return std::any_of(needs(t).begin(), needs(t).end(), [&](Index needed) { return !present[needed]; });
  };
  free.erase(std::remove_if(free.begin(), free.end(), orphan), free.end());
}

Matrix Candidates::project(const Indices& fixed, const Indices& free) const {
  const Index k = length(fixed), rows = unit_.rows();
  Matrix work(rows, k + length(free) + 1);
  work << unit_(Eigen::placeholders::all, fixed), unit_(Eigen::placeholders::all, free), unit_.rightCols(1);
  if (k == 0) return work;
  for (Index j = 0; j < k; ++j) reflect_first_column(work.bottomRightCorner(rows - j, work.cols() - j));
  return work.bottomRightCorner(rows - k, work.cols() - k);
}

Terms Candidates::without_aliased(Terms order) const {
  Indices columns = columns_of(order);
  if (factor_.intercept) columns.insert(columns.begin(), 0);
  std::vector<int> kept(term_count());
  for (const Index j : solve(factor_, columns, tolerance_).kept) {
    if (j >= factor_.intercept) ++kept[term_of(columns[j])];
  }
  order.erase(std::remove_if(order.begin(), order.end(), [&](int t) { return kept[t] < width(t); }),
              order.end());
  remove_orphans({}, order);
  return order;
}

std::vector<Model> Candidates::fit_prefixes(const Terms& order, Index shortest) const {
  Indices columns = columns_of(order);
  if (factor_.intercept) columns.insert(columns.begin(), 0);
  const Solution fit = solve(factor_, columns, tolerance_);
  // A fit that uses up the rows has a residual of 0 by rule, from which those of its prefixes cannot be
  // summed.
  if (fit.rank() >= nobs() && shortest < length(order)) {
    Terms fewer = order;
    for (Index used = length(columns); used >= nobs() && !fewer.empty(); fewer.pop_back())
      used -= width(fewer.back());
    std::vector<Model> models = fit_prefixes(fewer, shortest);
    fewer.push_back(order[fewer.size()]);
    if (length(fewer) < shortest) return models;
    for (Model& last : fit_prefixes(fewer, length(fewer))) models.push_back(std::move(last));
    return models;
  }
  Index sound = 0;  // how many columns come before the first aliased one
  while (sound < fit.rank() && fit.kept[sound] == sound) ++sound;

  Vector norms(length(columns) + 1);  // of the residual, by the number of columns in
  norms[length(columns)] = fit.residual_norm[0] / response_norm;
  for (Index j = length(columns) - 1; j >= factor_.intercept; --j) {
    const double effect = fit.effects(j, 0) / response_norm;
    norms[j] = std::sqrt(norms[j + 1] * norms[j + 1] + effect * effect);
  }

  std::vector<Model> models;
  Index used = factor_.intercept, summed = used;
  Vector coef = Vector::Zero(length(columns));  // column j of the inverse times effect j is what j adds to it
  for (Index count = 0; count <= length(order); ++count) {
    if (count > 0) used += width(order[count - 1]);
    if (used > sound) break;
    if (count < shortest) continue;
    for (; summed < used; ++summed) coef += fit.inverse.col(summed) * fit.effects(summed, 0);
    Subset subset{
        {order.begin(), order.begin() + count}, {columns.begin(), columns.begin() + used}, coef.head(used)};
    if (used == length(columns)) {
      subset.centred_coef = fit.centred_coef.col(0);
    } else if (factor_.intercept) {
      const auto ones = factor_.r.col(0);  // the shifted response's mean, which the sum left out
      subset.centred_coef[0] += ones.dot(factor_.r.rightCols(1).col(0) / safe_norm(ones)) / safe_norm(ones);
    }
    std::sort(subset.terms.begin(), subset.terms.end());
    subset.residual_norm = norms[used] * response_norm;
    double leverage = 0;
    for (Index j = factor_.intercept; j < used; ++j) {
      leverage += std::abs(subset.centred_coef[j]) * (norms_[columns[j]] / response_norm);
    }
    const int size = static_cast<int>(by_columns_ ? used - factor_.intercept : count);
    models.push_back(
        {std::move(subset), size, norms[used], 1e-12 * norms[used] + kEpsilon * (32 + 4 * leverage)});
  }
  return models;
}

}  // namespace leapfit::search
