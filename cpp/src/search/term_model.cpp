#include "search/term_model.hpp"

#include <algorithm>

namespace leapfit::search {
namespace {

// A smaller squared remainder is taken for the rounding that an aliased column leaves in a Gram matrix.
constexpr double kLeastPivot = 1e-10;

// Eliminates the first `count` columns of a symmetric matrix from its lower triangle, passing over those
// that depend on earlier ones. Returns their rank.
Index eliminate(Matrix& matrix, Index count) {
  Index rank = 0;
  for (Index j = 0; j < count; ++j) {
    if (!(matrix(j, j) > kLeastPivot)) continue;
    ++rank;
    for (Index k = j + 1; k < matrix.cols(); ++k) {
      const Index rest = matrix.rows() - k;
      matrix.col(k).tail(rest) -= matrix(k, j) / matrix(j, j) * matrix.col(j).tail(rest);
    }
  }
  return rank;
}

}  // namespace

TermModel::TermModel(const SearchSpace& space, const ProjectedProblem& root, LazyGram& gram)
    : space_(&space), root_(&root), gram_(&gram), tableau_(gram) {}

Terms TermModel::addable() const {
  const TermRules& rules = space_->rules;
  const std::vector<bool> is_in = rules.flags_of(joined(rules.forced(), terms_));
  Terms terms;
  for (const int term : root_->terms) {
    const Indices& needs = rules[term].needs;
    if (!is_in[term] && std::all_of(needs.begin(), needs.end(), [&](Index other) { return is_in[other]; })) {
      terms.push_back(term);
    }
  }
  return terms;
}

TermModel::Fit TermModel::fit_with(int term) const {
  const Index place = root_->place_of(term);
  const int first = static_cast<int>(root_->starts[place]);
  const int width = root_->width(place);
  // The Gram matrix of the term's remainders and the residual.
  Matrix block = Matrix::Zero(width + 1, width + 1);
  if (width > 1) {
    const auto columns = root_->unit.middleCols(first, width);
    Matrix products(width, tableau_.size());
    Matrix coef(width, tableau_.size());
    for (int k = 0; k < tableau_.size(); ++k) {
      products.col(k) = gram_->column(tableau_.members()[k]).segment(first, width);
      coef.col(k) = Eigen::Map<const Vector>(tableau_.row(k) + first, width);
    }
    block.topLeftCorner(width, width) = columns.transpose() * columns - products * coef.transpose();
  }
  for (int j = 0; j < width; ++j) {
    block(j, j) = tableau_.diagonal(first + j);
    block(width, j) = tableau_.response(first + j);
  }
  block(width, width) = tableau_.rss();
  const Index rank = eliminate(block, width);
  return {std::max(block(width, width), 0.0), std::min(tableau_.size() + rank, root_->free_rows)};
}

// Once the term has left, the aliased columns of the others may take up some of what it explained.
TermModel::Fit TermModel::fit_without(int term) const {
  const Index place = root_->place_of(term);
  std::vector<int> own;  // places in the tableau
  for (int k = 0; k < tableau_.size(); ++k) {
    if (root_->places[tableau_.members()[k]] == place) own.push_back(k);
  }
  std::vector<int> others;
  std::copy_if(aliased_.begin(), aliased_.end(), std::back_inserter(others),
               [&](int column) { return root_->places[column] != place; });
  others.push_back(gram_->count());

  // Eliminating the term's block of H leaves minus the Gram matrix of what the others lose.
  const Index width = length(own);
  const Index count = length(others);
  Matrix block = Matrix::Zero(width + count, width + count);
  for (Index j = 0; j < width; ++j) {
    const double* row = tableau_.row(own[j]);
    for (Index i = j; i < width; ++i) block(i, j) = -row[tableau_.members()[own[i]]];
    for (Index i = 0; i < count; ++i) block(width + i, j) = row[others[i]];
  }
  eliminate(block, width);
  Matrix lost = -block.bottomRightCorner(count, count);
  const Index regained = eliminate(lost, count - 1);
  return {fit().rss + std::max(lost(count - 1, count - 1), 0.0),
          tableau_.size() - width + std::min(regained, width)};
}

void TermModel::add(int term) {
  terms_.push_back(term);
  const Index place = root_->place_of(term);
  for (Index column = root_->starts[place]; column < root_->starts[place + 1]; ++column) {
    aliased_.push_back(static_cast<int>(column));
  }
  sweep_aliased();
}

void TermModel::drop(int term) {
  const Index place = root_->place_of(term);
  const auto is_own = [&](int column) { return root_->places[column] == place; };
  terms_ = without(std::move(terms_), term);
  for (;;) {
    const std::vector<int>& members = tableau_.members();
    const auto own = std::find_if(members.begin(), members.end(), is_own);
    if (own == members.end()) break;
    tableau_.remove(static_cast<int>(own - members.begin()));
  }
  aliased_.erase(std::remove_if(aliased_.begin(), aliased_.end(), is_own), aliased_.end());
  sweep_aliased();
}

void TermModel::sweep_aliased() {
  std::vector<int> left;
  for (const int column : aliased_) {
    const bool swept = tableau_.size() < root_->free_rows && tableau_.add(column, kLeastPivot);
    if (!swept) left.push_back(column);
  }
  aliased_ = std::move(left);
}

bool TermModel::swap_best_column() {
  const bool gained = tableau_.swap_best();
  aliased_.clear();
  terms_.clear();
  for (const int column : tableau_.members()) terms_.push_back(root_->terms[root_->places[column]]);
  return gained;
}

}  // namespace leapfit::search
