#include <algorithm>
#include <stdexcept>

#include "leapfit/selective.hpp"
#include "search/search_space.hpp"
#include "selective/line.hpp"

namespace leapfit::selective {
namespace {

// In residual standard deviations. More slack lists more models that are no rivals. Less lists more of those
// whose stretch is outside the one that is being proved.
constexpr double kSlack = 1;
// A stretch with more possible rivals than this is cut in two. Each half of a short one may list more than
// the whole did, so that the cutting ends even where thousands of models tie.
constexpr double kFirstMostRivals = 2048;
constexpr double kMostRivalsGrowth = 1.25;
constexpr double kShortStretch = 100;
constexpr double kLastMostRivals = 1e6;

using Stretches = std::vector<Stretch>;

// The parts of `whole` that are in none of `removed`, which is in order of its starts.
Stretches uncovered(Stretch whole, const Stretches& removed) {
  Stretches parts;
  for (const Stretch& stretch : removed) {
    if (stretch.from >= whole.to) break;
    if (stretch.from >= whole.from) parts.push_back({whole.from, stretch.from});
    whole.from = std::max(whole.from, stretch.to);
  }
  if (whole.from < whole.to) parts.push_back(whole);
  return parts;
}

// The chosen model, and what it takes to beat it. Neither changes along any of its lines.
class Contest {
 public:
  Contest(const Factor& factor, const VectorIn& tolerance, const SearchOptions& options, const Solution& fit,
          Index terms, const StopToken& stop)
      : space_(factor, tolerance, options),
        stop_(stop),
        unit_(fit.residual_norm[0] / std::sqrt(static_cast<double>(factor.nobs))),
        response_norm_(space_.ranking.response_norm() / unit_) {
    const double norm = fit.residual_norm[0] / space_.ranking.response_norm();
    score_ = space_.ranking.score(norm, fit.rank() - factor.intercept, terms).value;
    listing_.terms = options.terms;
    listing_.max_size = options.max_size;
    listing_.threads = options.threads;
    listing_.criterion = options.criterion;
    listing_.starting_models = false;
    listing_.equivalents = false;
    listing_.keep_going = [&stop](const Progress&) { return !stop.requested(); };
    for (int rank = 0; rank <= space_.most_size; ++rank) {
      const double cutoff = space_.largest_norm_for(rank, score_) * response_norm_;
      listing_.ceilings.push_back(cutoff < 0 ? -1 : std::hypot(cutoff, kSlack) * unit_);
    }
  }

  double unit() const { return unit_; }

  // Where the chosen model wins. No rival is missed within `reach` of 0.
  Stretches won(Line& line, double reach) {
    Stretches lost;
    if (reach > 0) prove(line, {-reach, reach}, kFirstMostRivals, lost);
    return uncovered({-kInfinity, kInfinity}, lost);
  }

 private:
  // Adds to `lost` until the chosen model wins on all the rest of the stretch.
  void prove(Line& line, const Stretch& stretch, double most_rivals, Stretches& lost) {
    if (most_rivals > kLastMostRivals) {
      throw std::length_error("too many models nearly tie with the chosen one to list them");
    }
    const Line::Relaxation relaxation = line.relaxed(stretch, kSlack);
    listing_.nbest = static_cast<Index>(most_rivals);
    std::vector<Subset> rivals = best_subsets(relaxation.factor, relaxation.tolerance, listing_).subsets;
    stop_.throw_if_requested();
    const bool complete = length(rivals) < listing_.nbest;
    add_losses(line, std::move(rivals), lost);
    if (complete) return;

    if (stretch.to - stretch.from < kShortStretch) most_rivals *= kMostRivalsGrowth;
    const double middle = (stretch.from + stretch.to) / 2;
    for (const Stretch& half : {Stretch{stretch.from, middle}, Stretch{middle, stretch.to}}) {
      const Stretches open = uncovered(half, lost);
      if (!open.empty()) prove(line, {open.front().from, open.back().to}, most_rivals, lost);
    }
  }

  void add_losses(Line& line, std::vector<Subset> rivals, Stretches& lost) const {
    // In this order, neighbours share their first columns.
    std::sort(rivals.begin(), rivals.end(),
              [](const Subset& a, const Subset& b) { return a.terms < b.terms; });
    for (const Subset& rival : rivals) {
      const Index rank = length(rival.columns) - space_.factor.factor.intercept;
      const double cutoff = space_.ranking.norm_for(score_, rank, length(rival.terms)) * response_norm_;
      const Indices columns = space_.rules.columns_of({rival.terms.begin(), rival.terms.end()});
      std::optional<Stretch> loss = line.where_below(columns, cutoff);
      if (!loss) continue;
      // The chosen model won at 0, so a rival can cover 0 only by the rounding in a tie.
      if (loss->from < 0 && loss->to > 0) (-loss->from < loss->to ? loss->from : loss->to) = 0;
      lost.push_back(*loss);
    }
    std::sort(lost.begin(), lost.end(), [](const Stretch& a, const Stretch& b) { return a.from < b.from; });
  }

  const search::SearchSpace space_;
  const StopToken& stop_;
  const double unit_;
  const double response_norm_;  // in that unit
  double score_;
  SearchOptions listing_;  // for the subsets of a relaxed problem that may be rivals
};

}  // namespace
}  // namespace leapfit::selective

namespace leapfit {

std::vector<std::vector<Stretch>> selection_stretches(const Factor& factor, const VectorIn& tolerance,
                                                      const SearchOptions& options, const Indices& columns,
                                                      Index terms, double sigma,
                                                      const std::vector<double>& reaches,
                                                      const StopToken& stop) {
  const Solution fit = solve(factor, columns, tolerance);
  selective::Contest contest(factor, tolerance, options, fit, terms, stop);
  const double std_err = sigma / contest.unit();
  std::vector<std::vector<Stretch>> by_column;
  for (Index place = factor.intercept; place < length(columns); ++place) {
    selective::Line line(factor, tolerance, columns, fit, place, contest.unit());
    by_column.push_back(contest.won(line, reaches.at(place - factor.intercept) * std_err));
    for (Stretch& stretch : by_column.back()) stretch = {stretch.from / std_err, stretch.to / std_err};
  }
  return by_column;
}

}  // namespace leapfit
