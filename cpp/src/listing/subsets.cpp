#include "leapfit/listing.hpp"
#include "listing/path.hpp"

namespace leapfit {
namespace {

// Goes through the subsets that the terms' rules allow. A visitor has enter(term), which may decline the term
// and all that would follow it, leave(), and visit(size), which may end the walk.
class Walk {
 public:
  Walk(const std::vector<ListedTerm>& terms, Index max_size)
      : terms_(terms), max_size_(max_size), in_(terms.size()), claims_(terms.size()) {
    for (Index t = 0; t < length(terms); ++t) {
      if (terms[t].role == Term::Role::forced_in) owed_ += ++claims_[t];
    }
  }

  template <class Visitor>
  bool run(Visitor& visitor, Index first = 0, Index size = 0) {
    if (owed_ == 0 && !visitor.visit(size)) return false;
    for (Index t = first; t < length(terms_) && size < max_size_; ++t) {
      if (may_enter(t)) {
        mark(t, 1);
        bool going = true;
        if (size + 1 + owed_ <= max_size_ && visitor.enter(t)) {
          going = run(visitor, t + 1, size + 1);
          visitor.leave();
        }
        mark(t, -1);
        if (!going) return false;
      }
      if (claims_[t] > 0) break;  // no subset may skip it
    }
    return true;
  }

  const Indices& columns_of(Index term) const {
    const auto& switches = terms_[term].switches;
    Index coding = 0;
    for (Index i = 0; i < length(switches); ++i) {
      coding |= Index{std::none_of(switches[i].begin(), switches[i].end(), [&](Index t) { return in_[t]; })}
                << i;
    }
    return terms_[term].codings.at(coding);
  }

 private:
  bool may_enter(Index term) const {
    const Indices& needs = terms_[term].needs;
    return terms_[term].role != Term::Role::forced_out &&
           std::all_of(needs.begin(), needs.end(), [&](Index t) { return t > term || in_[t]; });
  }

  // Puts a term in (1) or takes it out again (-1), with its claims on later terms.
  void mark(Index term, int change) {
    in_[term] += change;
    if (claims_[term] > 0) owed_ -= change;
    for (const Index later : terms_[term].needs) {
      if (later <= term) continue;
      owed_ -= claims_[later] > 0;
      owed_ += (claims_[later] += change) > 0;
    }
  }

  const std::vector<ListedTerm>& terms_;
  const Index max_size_;
  std::vector<int> in_, claims_;  // a term is claimed if it is forced, or needed by an earlier one that is in
  Index owed_ = 0;                // the claimed terms that are not in yet
};

struct Counter {
  Index most, count = 0;

  bool enter(Index) { return true; }
  void leave() {}
  bool visit(Index) { return ++count <= most; }
};

class Lister {
 public:
  Lister(const Factor& factor, const VectorIn& tolerance, const Walk& walk, Index most_models,
         const std::function<void()>& poll)
      : scaled_(factor, tolerance),
        path_(scaled_, factor.design()),
        walk_(walk),
        poll_(poll),
        intercept_(factor.intercept),
        listing_{{}, Membership::Zero(most_models, factor.design() - intercept_), Vector(most_models)} {
    if (intercept_) path_.push(0);
  }

  bool enter(Index term) {
    constexpr Index kWorkPerPoll = 1 << 22;
    depths_.push_back(path_.depth());
    for (const Index column : walk_.columns_of(term)) {
      if ((work_ += scaled_.r.rows() * (path_.depth() + 1)) > kWorkPerPoll) work_ = 0, poll_();
      if (!path_.push(column)) return leave(), false;
    }
    return true;
  }

  void leave() { path_.pop_to(depths_.back()), depths_.pop_back(); }

  bool visit(Index size) {
    const Index model = length(listing_.sizes);
    listing_.sizes.push_back(size);
    for (Index k = intercept_; k < path_.depth(); ++k)
      listing_.which(model, path_.columns()[k] - intercept_) = true;
    listing_.residual_norms[model] = path_.residual_norm() / scaled_.scale.tail<1>().value();
    return true;
  }

  Listing take() {
    listing_.which.conservativeResize(length(listing_.sizes), Eigen::NoChange);
    listing_.residual_norms.conservativeResize(length(listing_.sizes));
    return std::move(listing_);
  }

 private:
  const ScaledFactor scaled_;
  Path path_;
  const Walk& walk_;
  const std::function<void()>& poll_;
  const bool intercept_;
  Listing listing_;
  Indices depths_;  // of the path before each term
  Index work_ = 0;
};

}  // namespace

std::optional<Listing> list_subsets(const Factor& factor, const VectorIn& tolerance,
                                    const std::vector<ListedTerm>& terms, Index max_size, Index most_models,
                                    const std::function<void()>& poll) {
  Walk walk(terms, std::min(max_size, factor.nobs - factor.intercept));
  Counter counter{most_models};
  if (!walk.run(counter)) return std::nullopt;
  Lister lister(factor, tolerance, walk, counter.count, poll);
  walk.run(lister);
  return lister.take();
}

}  // namespace leapfit
