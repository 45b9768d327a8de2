// Rolling and expanding windows, by halving runs of them. The method is described in batch.hpp.
#include "batch/fitter.hpp"

namespace leapfit {
namespace {

// The windows that end at the rows from `first` up to `end`.
struct Run {
  Index first, end, window;

  Index size() const { return end - first; }
  Run half(int which) const {
    const Index middle = first + size() / 2;
    return {which ? middle : first, which ? end : middle, window};
  }

  // The rows that are in every one of the windows.
  Index shared_first() const { return std::max<Index>(end - window, 0); }
  Index shared_end() const { return first + 1; }
  Index shared() const { return std::max<Index>(shared_end() - shared_first(), 0); }
};

class Roller {
 public:
  Roller(const Problem& problem, const VectorIn& tolerance, Solutions& out)
      : fitter_(problem, tolerance, out) {}

  // Finds the factor of the rows that a run shares, from nothing.
  void start(const Run& run, int threads, Factor& factor) {
    factor.nobs = 0;
    if (run.shared() > 0)
      fitter_.factorize(fitter_.rows(run.shared_first(), run.shared_end()), threads, factor);
  }

  // Turns the factor of what a run shares into that of one of its halves.
  void narrow(const Run& run, int which, int threads, Factor& factor) {
    const Run half = run.half(which);
    if (run.shared() == 0) return start(half, threads, factor);
    const Problem& more = which ? fitter_.rows(run.shared_end(), half.shared_end())
                                : fitter_.rows(half.shared_first(), run.shared_first());
    if (more.table.rows == 0 || fitter_.factorize.extend(factor, more)) return;
    if (half.shared() <= kBlockRows) return start(half, threads, factor);
    fitter_.factorize(more, threads, addition_);
    factor = merge(factor, addition_);
  }

  // Fits every window of a run, and uses up its factor.
  void finish(const Run& run, Factor& factor, int depth = 0) {
    if (run.size() == 1) return fitter_.record(run.first, factor);
    Factor& copy = copies_[depth] = factor;
    narrow(run, 0, 1, copy);
    finish(run.half(0), copy, depth + 1);
    narrow(run, 1, 1, factor);
    finish(run.half(1), factor, depth + 1);
  }

 private:
  Fitter fitter_;
  Factor addition_;
  std::vector<Factor> copies_{std::numeric_limits<Index>::digits};
};

}  // namespace

Solutions fit_windows(const Problem& problem, Index window, Index least_rows, const VectorIn& tolerance,
                      Solutions::Extras extras, int threads) {
  const Index n = problem.table.rows;
  Solutions out(problem, n, extras);
  for (Index i = 0; i < least_rows - 1; ++i) out.record_no_rows(i);

  // The top of the tree gives each thread several runs. Where it is cut changes no arithmetic.
  std::vector<std::pair<Run, Factor>> runs{{{least_rows - 1, n, window}, {}}};
  threads = threads_for(runs[0].first.size() * flops_of_fit(problem, 16), threads);
  Roller top(problem, tolerance, out);
  top.start(runs[0].first, threads, runs[0].second);
  while (threads > 1 && length(runs) < 16 * threads && runs[0].first.size() > 1) {
    std::vector<std::pair<Run, Factor>> halves;
    for (const auto& [run, factor] : runs) {
      for (const int which : {0, 1})
        top.narrow(run, which, threads, halves.emplace_back(run.half(which), factor).second);
    }
    runs = std::move(halves);
  }
  parallel_for(length(runs), threads, [&] {
    return [&, roller = Roller(problem, tolerance, out)](Index i) mutable {
      roller.finish(runs[i].first, runs[i].second);
    };
  });
  return out;
}

}  // namespace leapfit
