#include "oracle.hpp"

#include <Eigen/QR>
#include <bitset>

namespace leapfit::testing {
namespace {

// The problems have no remainder within a factor of a thousand of this.
constexpr double kRankThreshold = 1e-11;

int count_of(TermSet terms) { return static_cast<int>(std::bitset<32>(terms).count()); }

TrueFit fit_subset(const Data& data, TermSet terms) {
  Indices columns{0};
  for (int term = 0; term < data.term_count(); ++term) {
    const Indices& own = data.terms[term].codings[0];
    if (terms & only(term)) columns.insert(columns.end(), own.begin(), own.end());
  }
  Eigen::ColPivHouseholderQR<Matrix> qr(Matrix(data.x(Eigen::placeholders::all, columns)));
  const Index rank = qr.setThreshold(kRankThreshold).rank();
  const Matrix effects = qr.householderQ().adjoint() * Matrix(data.y);
  const double rss = effects.bottomRows(effects.rows() - rank).squaredNorm();
  return {terms, count_of(terms), static_cast<int>(rank) - 1, rss};
}

bool has_needs(const Data& data, TermSet terms) {
  for (int term = 0; term < data.term_count(); ++term) {
    if (terms & only(term) && !has_all(terms, set_of(data.terms[term].needs))) return false;
  }
  return true;
}

}  // namespace

std::vector<TrueFit> fit_every_subset(const Data& data) {
  std::vector<TrueFit> fits;
  for (TermSet terms = 0; terms < only(data.term_count()); ++terms) {
    TrueFit fit = fit_subset(data, terms);
    fit.candidate = has_needs(data, terms);
    for (int term = 0; term < data.term_count(); ++term) {
      const TermSet rest = terms & ~only(term);
      if (rest != terms && has_needs(data, rest) && fits[rest].rank == fit.rank) fit.candidate = false;
    }
    fits.push_back(fit);
  }
  return fits;
}

std::vector<TrueFit> fit_subsets_of_size(const Data& data, int count) {
  std::vector<TrueFit> fits;
  for (TermSet terms = 0; terms < only(data.term_count()); ++terms) {
    if (count_of(terms) == count) fits.push_back(fit_subset(data, terms));
  }
  return fits;
}

Matrix least_squares(const Matrix& x, const Matrix& y) { return x.colPivHouseholderQr().solve(y); }

Matrix centred_orthonormal_basis(const Matrix& x) {
  const Matrix centred = x.rowwise() - x.colwise().mean();
  return centred.colPivHouseholderQr().householderQ() * Matrix(Matrix::Identity(x.rows(), x.cols()));
}

double relative_error(const Matrix& actual, const Matrix& expected) {
  return (actual - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() / expected.cwiseAbs().maxCoeff();
}

}  // namespace leapfit::testing
