// Independent Markov chains over the models. Their spread gives the standard errors, however slowly each
// mixes. They run in rounds whose lengths depend on the data and the seed alone.
#include <deque>
#include <random>

#include "averaging/methods.hpp"
#include "averaging/walker.hpp"

namespace leapfit::averaging {
namespace {

constexpr Index kChains = 32;
constexpr std::int64_t kFirstSweeps = 50;      // of each chain; they are burn-in
constexpr std::int64_t kLeastSweeps = 400;     // kept from each chain
constexpr std::int64_t kSweepsPerReset = 256;  // which clears the rounding of the rotations
constexpr double kBurnInShare = 0.1;
constexpr double kRoundShare = 0.25;  // of the sweeps so far
constexpr double kTargetStdErr = 0.0025;
constexpr double kMostProposals = 1e8;
// Flips that were always accepted would make a chain periodic where all weights are equal.
constexpr double kLargestAcceptance = 0.95;

struct Draws {
  Tally tally;
  TopModels top;
  std::int64_t count = 0;

  void merge(const Draws& other) {
    tally.merge(other.tally);
    top.merge(other.top);
    count += other.count;
  }
};

class Chain {
 public:
  Chain(const ModelSpace& space, Index number) : space_(space) {
    const std::uint64_t seed = space.options.seed;
    std::seed_seq seeds{seed & 0xffffffff, seed >> 32, static_cast<std::uint64_t>(number)};
    engine_.seed(seeds);
  }

  void run(Walker& walker, std::int64_t sweeps, Watch& watch) {
    if (rounds.empty()) choose_start(walker, watch.stop);
    Draws& draws = rounds.emplace_back(Draws{space_.empty_tally(), TopModels(space_.options.top_count)});
    for (std::int64_t done = 0; done < sweeps && !watch.stop.requested(); ++done) {
      if (done % kSweepsPerReset == 0) walker.reset(terms_);
      flip_each(walker, watch.stop);
      exchange(walker);
      terms_ = walker.terms();
      if (!walker.state().candidate) continue;
      Tally draw = walker.tally();
      draws.top.offer(terms_, draw.log_weight);
      draw.log_weight = 0;
      draws.tally.merge(draw);
      ++draws.count;
    }
    watch.models += draws.count;
  }

  std::deque<Draws> rounds;

 private:
  // The standard's distributions differ from library to library.
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  int any_of(const Terms& terms) { return terms[engine_() % terms.size()]; }

  // Chains start far apart, so that they disagree if they cannot move between modes.
  void choose_start(Walker& walker, const StopToken& stop) {
    terms_ = space_.rules.forced();
    if (stop.requested()) return;
    walker.reset(terms_);
    const Index tries = std::min(space_.max_size - length(terms_), space_.scaled.factor.nobs / 2);
    for (Index i = 0; i < tries && !stop.requested(); ++i) {
      const int term = any_of(space_.rules.free());
      const Walker::State next = walker.neighbour(term);
      if (next.log_weight > -kInfinity) walker.flip(term, next);
    }
    terms_ = walker.terms();
  }

  // A Metropolis step for each term.
  void flip_each(Walker& walker, const StopToken& stop) {
    constexpr int kFlipsBetweenStopChecks = 64;
    int flips = 0;
    for (const int term : space_.rules.free()) {
      if (++flips % kFlipsBetweenStopChecks == 0 && stop.requested()) return;
      const Walker::State next = walker.neighbour(term);
      const double ratio = std::exp(std::min(next.log_weight - walker.state().log_weight, 0.0));
      if (uniform() < kLargestAcceptance * ratio) walker.flip(term, next);
    }
  }

  // A Gibbs step that replaces one term by any, in proportion to the weights. It moves between columns that
  // stand in for each other, and among models of the largest size.
  void exchange(Walker& walker) {
    Terms inside;
    for (const int term : walker.terms()) {
      if (!space_.rules.is_forced(term)) inside.push_back(term);
    }
    if (inside.empty()) return;
    int chosen = any_of(inside);
    Walker::State chosen_state = walker.state();
    const Walker::State smaller = walker.neighbour(chosen);
    if (smaller.log_weight == -kInfinity) return;
    walker.flip(chosen, smaller);
    double log_total = -kInfinity;
    for (const int term : space_.rules.free()) {
      if (walker.has(term)) continue;
      const Walker::State next = walker.neighbour(term);
      if (next.log_weight == -kInfinity) continue;
      log_total = log_sum(log_total, next.log_weight);
      if (uniform() < std::exp(next.log_weight - log_total)) {
        chosen = term;
        chosen_state = next;
      }
    }
    walker.flip(chosen, chosen_state);
  }

  const ModelSpace& space_;
  std::mt19937_64 engine_;
  Terms terms_;
};

struct Agreement {
  Tally total;
  Vector std_err;
  double r_hat = 1;
};

Agreement agreement_of(const ModelSpace& space, const std::vector<Chain>& chains) {
  Agreement agreement{space.empty_tally(), Vector::Zero(space.rules.count())};
  std::vector<Tally> tallies;
  for (const Chain& chain : chains) {
    Tally tally = space.empty_tally();
    for (const Draws& round : chain.rounds) tally.merge(round.tally);
    agreement.total.merge(tally);
    if (tally.log_weight > -kInfinity) tallies.push_back(std::move(tally));
  }
  const double count = static_cast<double>(tallies.size());
  for (const int term : space.rules.free()) {
    double variance = 0;
    double between = 0;
    double within = 0;
    for (const Tally& tally : tallies) {
      const double share = std::exp(tally.log_weight - agreement.total.log_weight);
      const double own = tally.inclusion[term];
      const double deviation = own - agreement.total.inclusion[term];
      variance += share * share * deviation * deviation;
      between += share * deviation * deviation;
      within += share * own * (1 - own);
    }
    // The draws cannot resolve less than one of them, even where all the chains agree.
    const double one_draw = std::exp(-agreement.total.log_weight);
    agreement.std_err[term] =
        count < 2 ? kInfinity : std::hypot(std::sqrt(variance * count / (count - 1)), one_draw);
    agreement.r_hat = std::max(agreement.r_hat, std::sqrt(1 + between / std::max(within, one_draw)));
  }
  return agreement;
}

}  // namespace

Average sample(const ModelSpace& space, const TopModels::Model& start, Watch& watch) {
  watch.models = 0;
  watch.error = kNaN;
  std::vector<Chain> chains;
  for (Index number = 0; number < kChains; ++number) chains.emplace_back(space, number);
  const bool adaptive = space.options.sweeps == 0;
  const double terms = static_cast<double>(space.rules.free().size() + 1);
  const std::int64_t most =
      adaptive ? std::max(static_cast<std::int64_t>(kMostProposals / terms / kChains), kLeastSweeps)
               : (space.options.sweeps - 1) / kChains + 1;

  const auto run_round = [&](std::int64_t sweeps) {
    watch.run(kChains, space.options.threads, [&]() -> std::function<void(Index)> {
      return
          [&, walker = std::make_shared<Walker>(space)](Index i) { chains[i].run(*walker, sweeps, watch); };
    });
    return !watch.stop.requested();
  };

  bool finished = run_round(kFirstSweeps);
  std::deque<std::int64_t> round_lengths{kFirstSweeps};
  std::int64_t burnt = 0;
  std::int64_t kept = 0;  // the first round never counts
  while (finished && kept < most) {
    const auto grown = static_cast<std::int64_t>(kRoundShare * static_cast<double>(kept));
    round_lengths.push_back(std::min(std::max(kFirstSweeps, grown), most - kept));
    finished = run_round(round_lengths.back());
    if (!finished) break;
    kept += round_lengths.back();
    // The burn-in grows with the run.
    const std::int64_t oldest = round_lengths.front();
    if (burnt == 0 ||
        (kept < most && static_cast<double>(burnt + oldest) <= kBurnInShare * static_cast<double>(kept))) {
      if (burnt > 0) kept -= oldest;
      burnt += oldest;
      round_lengths.pop_front();
      for (Chain& chain : chains) chain.rounds.pop_front();
    }
    if (adaptive && kept >= kLeastSweeps &&
        (agreement_of(space, chains).std_err.array() <= kTargetStdErr).all())
      break;
  }

  const Agreement agreement = agreement_of(space, chains);
  Draws all{space.empty_tally(), TopModels(space.options.top_count)};
  for (const Chain& chain : chains) {
    for (const Draws& round : chain.rounds) all.merge(round);
  }
  if (all.count == 0) {
    all = {tally_of(space, start.terms), TopModels(1), 1};
    all.top.offer(start.terms, start.log_weight);
  }
  // The top models' weights are known up to one factor, which their share of the draws estimates.
  const std::vector<TopModels::Model> top = all.top.heaviest_first();
  double log_top_weight = -kInfinity;
  std::int64_t top_draws = 0;
  for (const TopModels::Model& model : top) {
    log_top_weight = log_sum(log_top_weight, model.log_weight);
    top_draws += model.offers;
  }
  all.tally.log_weight =
      log_top_weight + std::log(static_cast<double>(all.count) / static_cast<double>(top_draws));

  Average average = space.summary(all.tally, top);
  average.sampled = true;
  average.finished = finished;
  average.models = all.count;
  average.inclusion_std_err = agreement.std_err;
  average.r_hat = agreement.r_hat;
  return average;
}

}  // namespace leapfit::averaging
