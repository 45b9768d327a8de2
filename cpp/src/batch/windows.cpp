// Rolling and expanding windows, by halving runs of them. The method is described in batch.hpp.
#include "batch/fitter.hpp"

namespace leapfit {
namespace {

constexpr Index kWindowRunsPerThread = 16;
constexpr double kRowsPerWindow = 16;  // about how many rows are added to a factor for each window

enum class Half { kEarlier, kLater };

// The windows that end at the rows from `first` up to `end`.
struct Run {
  Index first;
  Index end;
  Index window;  // the most rows in each

  Index size() const { return end - first; }
  Run half(Half which) const {
    const Index middle = first + size() / 2;
    return which == Half::kEarlier ? Run{first, middle, window} : Run{middle, end, window};
  }

  // The rows that are in every one of the windows.
  Index shared_first() const { return std::max<Index>(end - window, 0); }
  Index shared_end() const { return first + 1; }
  Index shared() const { return std::max<Index>(shared_end() - shared_first(), 0); }
};

class WindowFitter {
 public:
  WindowFitter(const Problem& problem, const VectorIn& tolerance, Solutions& out)
      : fitter_(problem, tolerance, out) {}

  // Finds the factor of the rows that a run shares, from nothing.
  void start(const Run& run, int threads, Factor& factor) {
    factor.nobs = 0;
    if (run.shared() == 0) return;
    fitter_.factorize(fitter_.select_rows(run.shared_first(), run.shared_end()), threads, factor);
  }

  // Turns the factor of what a run shares into that of one of its halves.
  void narrow(const Run& run, Half which, int threads, Factor& factor) {
    const Run half = run.half(which);
    if (run.shared() == 0) return start(half, threads, factor);
    const Problem& more = which == Half::kLater
                              ? fitter_.select_rows(run.shared_end(), half.shared_end())
                              : fitter_.select_rows(half.shared_first(), run.shared_first());
    if (more.table.rows == 0) return;
    const bool extended = fitter_.factorize.extend(factor, more);
    if (extended) return;
    // The new rows do not suit the factor's shift. For few rows, starting again is cheaper than a merge.
    if (half.shared() <= kBlockRows) return start(half, threads, factor);
    fitter_.factorize(more, threads, addition_);
    factor = merge(factor, addition_);
  }

  // Fits every window of a run, and uses up its factor.
  void finish(const Run& run, Factor& factor, int depth = 0) {
    if (run.size() == 1) return fitter_.record(run.first, factor);
    Factor& copy = copies_[depth];
    copy = factor;
    narrow(run, Half::kEarlier, 1, copy);
    finish(run.half(Half::kEarlier), copy, depth + 1);
    narrow(run, Half::kLater, 1, factor);
    finish(run.half(Half::kLater), factor, depth + 1);
  }

 private:
  Fitter fitter_;
  Factor addition_;
  std::vector<Factor> copies_{std::numeric_limits<Index>::digits};  // one for each depth of halving
};

struct Task {
  Run run;
  Factor shared;  // of the rows that the run shares
};

}  // namespace

Solutions fit_windows(const Problem& problem, Index window, Index least_rows, const VectorIn& tolerance,
                      Solutions::Extras extras, int threads) {
  const Index n = problem.table.rows;
  Solutions out(problem, n, extras);
  for (Index i = 0; i < least_rows - 1; ++i) out.record_no_rows(i);

  // The top of the tree gives each thread several runs. Where it is cut changes no arithmetic.
  const Run all{least_rows - 1, n, window};
  threads = threads_for(all.size() * flops_of_fit(problem, kRowsPerWindow), threads);
  WindowFitter top(problem, tolerance, out);
  std::vector<Task> tasks{{all, {}}};
  top.start(all, threads, tasks[0].shared);
  while (threads > 1 && length(tasks) < kWindowRunsPerThread * threads && tasks[0].run.size() > 1) {
    std::vector<Task> halves;
    for (const Task& task : tasks) {
      for (const Half which : {Half::kEarlier, Half::kLater}) {
        halves.push_back({task.run.half(which), task.shared});
        top.narrow(task.run, which, threads, halves.back().shared);
      }
    }
    tasks = std::move(halves);
  }
  parallel_for(length(tasks), threads, [&] {
    return [&, fitter = WindowFitter(problem, tolerance, out)](Index i) mutable {
      fitter.finish(tasks[i].run, tasks[i].shared);
    };
  });
  return out;
}

}  // namespace leapfit
