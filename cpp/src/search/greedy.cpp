#include "search/greedy.hpp"

#include <algorithm>
#include <utility>

#include "qr/reflect.hpp"

namespace leapfit::search {
namespace {

// The columns of some terms, then a response. Taking a term projects its columns out of the others.
class Projection {
 public:
  Projection(const Candidates& candidates, Terms terms, Matrix vectors, Vector noise)
      : candidates_(candidates),
        terms_(std::move(terms)),
        vectors_(std::move(vectors)),
        noise_(std::move(noise)) {}

  static Projection after(const Candidates& candidates, const Terms& fixed, const Terms& free) {
    const Indices columns = candidates.columns_of(free);
    return {candidates, free, candidates.project(candidates.columns_of(fixed), columns),
            candidates.noise(columns)};
  }

  const Terms& terms() const { return terms_; }
  double rss() const { return rest().rightCols(1).squaredNorm(); }

  // By how much each term would lower the RSS, or NaN if it has an aliased column.
  std::vector<double> gains() const {
    std::vector<double> gains;
    Index at = 0;
    for (const int term : terms_)
      gains.push_back(gain(at, candidates_.width(term))), at += candidates_.width(term);
    return gains;
  }

  bool is_sound(Index place) const {
    return !std::isnan(gain(start_of(place), candidates_.width(terms_[place])));
  }

  // The rows of the inverse of the terms that were taken, with their effects as the response.
  Projection dual(const Terms& taken) const {
    Matrix rows = Matrix::Identity(used_, used_ + 1);
    vectors_.topLeftCorner(used_, used_).triangularView<Eigen::Upper>().solveInPlace(rows.leftCols(used_));
    rows.leftCols(used_).transposeInPlace();
    rows.col(used_) = vectors_.rightCols<1>().head(used_);
    return {candidates_, taken, std::move(rows), Vector::Zero(used_)};
  }

  // Moves the term's columns to the front, which keeps the others in order, and reflects them.
  void take(Index place) {
    const Index at = used_ + start_of(place);
    const Index width = candidates_.width(terms_[place]);
    std::rotate(vectors_.col(used_).data(), vectors_.col(at).data(), vectors_.col(at + width).data());
    std::rotate(noise_.data() + used_, noise_.data() + at, noise_.data() + at + width);
    for (Index j = 0; j < width; ++j, ++used_) {
      reflect_first_column(vectors_.bottomRightCorner(vectors_.rows() - used_, vectors_.cols() - used_));
    }
    terms_.erase(terms_.begin() + place);
  }

 private:
  Index start_of(Index place) const {
    return length(candidates_.columns_of({terms_.begin(), terms_.begin() + place}));
  }

  double gain(Index at, Index width) const {
    const auto vectors = rest();
    const auto response = vectors.rightCols<1>();
    if (width > vectors.rows()) return kNaN;
    if (width == 1) {
      const double norm = vectors.col(at).norm();
      return norm > noise_[used_ + at] ? std::pow(vectors.col(at).dot(response) / norm, 2) : kNaN;
    }
    Matrix block(vectors.rows(), width + 1);
    block << vectors.middleCols(at, width), response;
    for (Index j = 0; j < width; ++j)
      reflect_first_column(block.bottomRightCorner(block.rows() - j, width + 1 - j));
    const bool sound =
        (block.diagonal().head(width).array().abs() > noise_.segment(used_ + at, width).array()).all();
    return sound ? block.col(width).head(width).squaredNorm() : kNaN;
  }

  Eigen::Block<const Matrix> rest() const {
    return vectors_.bottomRightCorner(vectors_.rows() - used_, vectors_.cols() - used_);
  }

  const Candidates& candidates_;
  Terms terms_;
  Matrix vectors_;
  Vector noise_;
  Index used_ = 0;
};

bool holds(const Terms& terms, Index term) {
  return std::find(terms.begin(), terms.end(), term) != terms.end();
}

bool has_needs(const Candidates& candidates, const Terms& in, int term) {
  const Indices& needs = candidates.needs(term);
  return std::all_of(needs.begin(), needs.end(), [&](Index needed) { return holds(in, needed); });
}

bool is_needed(const Candidates& candidates, const Terms& in, int term) {
  return candidates.hierarchical && std::any_of(in.begin(), in.end(), [&](int other) {
           return other != term && candidates.brings(other, term);
         });
}

// The place of the largest score that is allowed, or -1. Of scores that differ by rounding, the first wins.
template <class Allowed>
Index best_place(const std::vector<double>& scores, const Allowed& allowed) {
  Index best = -1;
  for (Index i = 0; i < length(scores); ++i) {
    if (std::isnan(scores[i]) || (best >= 0 && scores[i] <= scores[best] + 1e-12 * std::abs(scores[best])))
      continue;
    if (allowed(i)) best = i;
  }
  return best;
}

// Takes terms from the projection, by the largest gain times `sign`, while `more` says so.
template <class Allowed, class More>
void take_greedily(Projection& rest, double sign, const Allowed& allowed, const More& more,
                   const std::function<bool()>& hurry, Terms& taken) {
  Terms terms;
  std::vector<double> scores;
  for (bool hurried = false; more(hurried);) {
    if (!hurried) {
      terms = rest.terms(), scores = rest.gains();
      for (double& score : scores) score *= sign;
    }
    const Index place = best_place(scores, [&](Index i) { return allowed(terms[i]); });
    if (place < 0) return;
    taken.push_back(terms[place]), scores[place] = kNaN;
    if (!hurried && !hurry()) {
      rest.take(place);
    } else if (!std::exchange(hurried, true) && scores.size() > 600) {
      // In their own order the columns are nearly triangular already, and so are quick to fit.
      for (Index i = 0; i < length(scores); ++i) scores[i] = 0 * scores[i] - sign * static_cast<double>(i);
    }
  }
}

}  // namespace

Terms forward_order(const Candidates& candidates, const std::function<bool()>& hurry) {
  Terms order = candidates.forced;
  Projection rest = Projection::after(candidates, order, candidates.free);
  take_greedily(
      rest, 1, [&](int term) { return has_needs(candidates, order, term); },
      [&](bool hurried) { return candidates.size_of(order) < (hurried ? 4 : 1) * candidates.most_size; },
      hurry, order);
  return order;
}

// Dropping columns from a model is adding rows of R^-1 to a model of its effects, so one routine serves both.
Terms backward_order(const Candidates& candidates, const std::function<bool()>& hurry) {
  Terms order = candidates.forced;
  Projection all = Projection::after(candidates, order, candidates.free);
  for (Index place = 0; place < length(all.terms());) {  // the full model has the first of dependent terms
    if (has_needs(candidates, order, all.terms()[place]) && all.is_sound(place)) {
      order.push_back(all.terms()[place]), all.take(place);
      if (candidates.hierarchical) place = 0;
    } else {
      ++place;
    }
  }
  Terms in(order.begin() + length(candidates.forced), order.end()), removed;
  Projection rest = all.dual(in);
  take_greedily(
      rest, -1,
      [&](int term) {
        return !candidates.hierarchical || std::all_of(in.begin(), in.end(), [&](int other) {
          return other == term || !candidates.brings(other, term) || holds(removed, other);
        });
      },
      [&](bool) { return removed.size() < in.size(); }, hurry, removed);
  order = candidates.forced;
  order.insert(order.end(), removed.rbegin(), removed.rend());
  return order;
}

void swap_terms(const Candidates& candidates, const Terms& order, Podium& podium, Watch& watch) {
  const Index forced = length(candidates.forced);
  for (Index count = forced + 1; count <= length(order); ++count) {
    Terms in(order.begin(), order.begin() + count);
    double rss = Projection::after(candidates, in, {}).rss();
    while (!watch.seeding_expired()) {
      Terms best, outside;
      std::copy_if(candidates.free.begin(), candidates.free.end(), std::back_inserter(outside),
                   [&](int term) { return !holds(in, term); });
      for (Index i = forced; i < count && !watch.seeding_expired(); ++i) {
        if (is_needed(candidates, in, in[i])) continue;
        Terms kept = in;
        kept.erase(kept.begin() + i);
        const Projection rest = Projection::after(candidates, kept, outside);
        const std::vector<double> gains = rest.gains();
        const Index place =
            best_place(gains, [&](Index j) { return has_needs(candidates, kept, outside[j]); });
        if (place < 0 || !(rest.rss() - gains[place] < rss - 1e-10 * rest.rss())) continue;
        rss = rest.rss() - gains[place];
        best = kept, best.push_back(outside[place]);
      }
      if (best.empty()) break;
      in = best;
    }
    if (!std::equal(in.begin(), in.end(), order.begin())) seed_prefixes(candidates, in, count, podium);
    if (watch.seeding_expired()) return;
  }
}

bool seed_prefixes(const Candidates& candidates, const Terms& order, Index shortest, Podium& podium) {
  std::vector<Model> models = candidates.fit_prefixes(order, shortest);
  for (Model& model : models) podium.seed(std::move(model));
  return shortest + length(models) > length(order);
}

}  // namespace leapfit::search
