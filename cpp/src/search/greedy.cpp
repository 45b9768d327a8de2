#include "search/greedy.hpp"

#include <algorithm>

#include "qr/reflect.hpp"
#include "search/tuning.hpp"

namespace leapfit::search {
namespace {

// Scores that differ by less than this share are equal, and the earlier term wins.
constexpr double kEqualScores = 1e-12;
// A hurried order has this many times the terms that it needs, since some may turn out to be aliased.
constexpr int kHurriedSurplus = 4;

// The columns of some terms, then a response. Taking a term projects its columns out of the others.
class Projection {
 public:
  struct Member {
    int term;
    Index width;
  };
  struct Gain {
    double rss = 0;
    Index rank = 0;
  };

  Projection(std::vector<Member> members, Matrix vectors, Vector noise, Index most_rank)
      : members_(std::move(members)),
        vectors_(std::move(vectors)),
        noise_(std::move(noise)),
        most_rank_(most_rank) {}

  static Projection of(const ProjectedProblem& root) {
    std::vector<Member> members;
    for (Index place = 0; place < length(root.terms); ++place)
      members.push_back({root.terms[place], root.width(place)});
    return {std::move(members), root.with_ridge_rows(root.every_column()), root.noise, root.free_rows};
  }

  const std::vector<Member>& members() const { return members_; }
  Index rank() const { return rank_; }

  std::vector<Gain> gains() const {
    std::vector<Gain> gains;
    Index at = taken_;
    for (const Member& member : members_) {
      gains.push_back(gain(at, member.width));
      at += member.width;
    }
    return gains;
  }
  Gain gain_of(Index place) const { return gain(start_of(place), members_[place].width); }

  // Moves the term's columns to the front, which keeps the others in order, and reflects them.
  void take(Index place) {
    const Index at = start_of(place);
    const Index width = members_[place].width;
    std::rotate(vectors_.col(taken_).data(), vectors_.col(at).data(), vectors_.col(at + width).data());
    std::rotate(noise_.data() + taken_, noise_.data() + at, noise_.data() + at + width);
    for (const Index end = taken_ + width; taken_ < end; ++taken_) {
      auto rest = vectors_.bottomRightCorner(vectors_.rows() - rank_, vectors_.cols() - taken_);
      if (rank_ == most_rank_ || !(rest.col(0).norm() > noise_[taken_])) continue;
      reflect_first_column(rest);
      ++rank_;
    }
    members_.erase(members_.begin() + place);
  }

  // The rows of the inverse of the terms that were taken, none aliased, with their effects as the response.
  Projection dual(std::vector<Member> taken) const {
    Matrix rows = Matrix::Identity(rank_, rank_ + 1);
    vectors_.topLeftCorner(rank_, rank_).triangularView<Eigen::Upper>().solveInPlace(rows.leftCols(rank_));
    rows.leftCols(rank_).transposeInPlace();
    rows.col(rank_) = vectors_.rightCols<1>().head(rank_);
    return {std::move(taken), std::move(rows), Vector::Zero(rank_), rank_};
  }

 private:
  Index start_of(Index place) const {
    Index at = taken_;
    for (Index i = 0; i < place; ++i) at += members_[i].width;
    return at;
  }

  Gain gain(Index at, Index width) const {
    if (rank_ == most_rank_) return {};
    const auto rest = vectors_.bottomRows(vectors_.rows() - rank_);
    if (width == 1) {
      const double norm = rest.col(at).norm();
      if (!(norm > noise_[at])) return {};
      return {std::pow(rest.col(at).dot(rest.rightCols<1>()) / norm, 2), 1};
    }
    Matrix block(rest.rows(), width + 1);
    block << rest.middleCols(at, width), rest.rightCols<1>();
    Projection alone({{0, width}}, std::move(block), noise_.segment(at, width), most_rank_ - rank_);
    alone.take(0);
    return {alone.vectors_.col(width).head(alone.rank_).squaredNorm(), alone.rank_};
  }

  std::vector<Member> members_;
  Matrix vectors_;
  Vector noise_;
  Index most_rank_;
  Index taken_ = 0;  // columns, which are at the front
  Index rank_ = 0;
};

// The place of the largest score that is allowed and not NaN.
template <class Allowed>
std::optional<Index> best_place(const std::vector<double>& scores, const Allowed& allowed) {
  std::optional<Index> best;
  for (Index i = 0; i < length(scores); ++i) {
    if (std::isnan(scores[i])) continue;
    if (best && scores[i] <= scores[*best] + kEqualScores * std::abs(scores[*best])) continue;
    if (allowed(i)) best = i;
  }
  return best;
}

// What a greedy walk may do next, as terms enter (forward) or leave (backward).
class Moves {
 public:
  Moves(const TermRules& rules, const Terms& terms, bool entering)
      : blockers_(rules.count()), freed_(rules.count()) {
    for (const int term : terms) {
      for (const Index needed : rules[term].needs) {
        if (rules.is_forced(static_cast<int>(needed))) continue;
        const Index first = entering ? needed : term;
        const Index second = entering ? term : needed;
        freed_[first].push_back(second);
        ++blockers_[second];
      }
    }
  }

  bool allowed(int term) const { return blockers_[term] == 0; }
  void make(int term) {
    for (const Index other : freed_[term]) --blockers_[other];
  }

 private:
  std::vector<int> blockers_;  // by term: how many others must move first
  std::vector<Indices> freed_;
};

// Takes up to `most` terms from the projection, each time the one with the highest score.
template <class Score>
Terms take_greedily(Projection& rest, Moves moves, const Score& score, Index most, const StopToken& hurry) {
  Terms taken;
  std::vector<double> scores;
  const auto allowed = [&](Index place) { return moves.allowed(rest.members()[place].term); };
  const auto take_best = [&] {
    const std::optional<Index> place = best_place(scores, allowed);
    if (!place) return place;
    taken.push_back(rest.members()[*place].term);
    moves.make(taken.back());
    scores[*place] = kNaN;
    return place;
  };

  while (length(taken) < most) {
    const std::vector<Projection::Gain> gains = rest.gains();
    scores.resize(gains.size());
    for (Index i = 0; i < length(gains); ++i) scores[i] = score(rest.members()[i].term, gains[i]);
    if (hurry.requested()) break;
    const std::optional<Index> place = take_best();
    if (!place) return taken;
    rest.take(*place);
  }
  if (length(taken) == most) return taken;
  while (length(taken) < kHurriedSurplus * most && take_best()) continue;
  return taken;
}

}  // namespace

Terms forward_order(const SearchSpace& space, const ProjectedProblem& root, const StopToken& hurry) {
  const TermRules& rules = space.rules;

  const auto score = [&](int term, const Projection::Gain& gain) {
    return gain.rank > 0 || rules.is_needed(term) ? gain.rss : kNaN;
  };
  const Index most = std::min(space.options.max_size - length(rules.forced()), length(root.terms));
  Projection rest = Projection::of(root);
  Terms order = take_greedily(rest, Moves(rules, root.terms, true), score, most, hurry);
  // A long path that is not in the columns' own order takes O(p^3) to fit.
  if (hurry.requested()) order.resize(std::min(length(order), rest.rank() + tuning::kLongPath));
  return order;
}

// Dropping columns from a model is adding rows of R^-1 to a model of its effects, so one routine serves both.
std::optional<Terms> backward_order(const SearchSpace& space, const ProjectedProblem& root,
                                    const StopToken& hurry) {
  const TermRules& rules = space.rules;

  // The full model has the first of dependent terms.
  Projection all = Projection::of(root);
  Moves entering(rules, root.terms, true);
  std::vector<Projection::Member> members;
  Terms in;
  for (Index place = 0; place < length(all.members());) {
    const Projection::Member member = all.members()[place];
    const Index rank = entering.allowed(member.term) ? all.gain_of(place).rank : -1;
    if (rank < 0 || (rank == 0 && !rules.is_needed(member.term))) {
      ++place;
      continue;
    }
    if (rank < std::max<Index>(member.width, 1)) return std::nullopt;
    members.push_back(member);
    in.push_back(member.term);
    entering.make(member.term);
    all.take(place);
    if (rules.is_needed(member.term)) place = 0;
  }

  Projection rest = all.dual(std::move(members));
  const auto score = [](int, const Projection::Gain& gain) { return -gain.rss; };
  const Terms removed = take_greedily(rest, Moves(rules, in, false), score, length(in), hurry);
  return Terms(removed.rbegin(), removed.rend());
}

}  // namespace leapfit::search
