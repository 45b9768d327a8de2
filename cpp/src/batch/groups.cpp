// Fits that share no rows.
#include <cassert>
#include <numeric>

#include "batch/fitter.hpp"
#include "leapfit/estimable.hpp"

namespace leapfit {
namespace {

constexpr Index kRunsPerThread = 64;
// A group gets all threads to itself if it has more rows than this, and more than this share of a thread's.
constexpr Index kLargeGroupRows = 50'000;
constexpr double kLargeGroupShare = 0.25;

// Calls visit(fitter, i) for each i < count. Threads take runs of fits, so they seldom share a cache line.
template <class Visit>
void for_each_fit(const Problem& problem, Index count, const VectorIn& tolerance, Solutions& out, int threads,
                  const Visit& visit) {
  const Index runs = std::min(count, kRunsPerThread * threads);
  parallel_for(runs, threads, [&] {
    return [&, fitter = Fitter(problem, tolerance, out)](Index run) mutable {
      for (Index i = count * run / runs; i < count * (run + 1) / runs; ++i) visit(fitter, i);
    };
  });
}

// Group g has the rows order[starts[g]] up to order[starts[g + 1]]. `order` is empty if they are in order.
struct GroupedRows {
  Indices starts;
  Indices order;

  Index rows_in(Index g) const { return starts[g + 1] - starts[g]; }
};

GroupedRows group_rows(const Index* group, Index rows, Index groups) {
  Indices starts(groups + 1);
  if (std::is_sorted(group, group + rows)) {
    for (Index g = 0; g < groups; ++g) {
      const auto is_later = [g](Index next) { return next > g; };
      starts[g + 1] = std::find_if(group + starts[g], group + rows, is_later) - group;
    }
    return {std::move(starts), {}};
  }
  // A counting sort, which keeps the order of the rows within each group.
  for (Index i = 0; i < rows; ++i) {
    assert(group[i] >= 0 && group[i] < groups);
    ++starts[group[i]];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Indices order(rows);
  for (Index i = rows - 1; i >= 0; --i) {
    Index& place = starts[group[i]];
    --place;
    order[place] = i;
  }
  return {std::move(starts), std::move(order)};
}

}  // namespace

Solutions fit_batch(const Problem& first, Index count, const std::function<void(Index, Problem&)>& select,
                    const VectorIn& tolerance, int threads) {
  Solutions out(first, count, {});
  const int across =
      count < threads ? 1 : threads_for(count * flops_of_fit(first, first.table.rows), threads);
  for_each_fit(first, count, tolerance, out, across, [&](Fitter& fitter, Index i) {
    select(i, fitter.part);
    fitter.fit_part(i, threads / across);
  });
  return out;
}

Solutions fit_groups(const Problem& problem, const Index* group, Index count, const VectorIn& tolerance,
                     Solutions::Extras extras, int threads) {
  const Index n = problem.table.rows;
  const GroupedRows groups = group_rows(group, n, count);
  Problem sorted = problem;
  if (!groups.order.empty()) sorted.table.order = groups.order.data();

  Solutions out(problem, count, extras);
  threads = threads_for(count * flops_of_fit(problem, static_cast<double>(n) / count), threads);
  const auto fit = [&](Fitter& fitter, Index g, int its_threads) {
    fitter.select_rows(groups.starts[g], groups.starts[g + 1]);
    fitter.fit_part(g, its_threads);
  };
  // A large group would keep one thread busy after the others had finished, so those come last, one by one.
  const Index most_rows = std::max(static_cast<Index>(kLargeGroupShare * n / threads), kLargeGroupRows);
  for_each_fit(sorted, count, tolerance, out, threads, [&](Fitter& fitter, Index g) {
    if (g + 1 < count)
      sorted.table.prefetch(groups.starts[g + 1], std::min(groups.rows_in(g + 1), kBlockRows));
    if (groups.rows_in(g) <= most_rows) fit(fitter, g, 1);
  });
  for_each_fit(sorted, count, tolerance, out, 1, [&](Fitter& fitter, Index g) {
    if (groups.rows_in(g) > most_rows) fit(fitter, g, threads);
  });
  return out;
}

Indices undetermined_in_groups(const Table& table, const Index* group,
                               const std::function<std::optional<Factor>(Index)>& factor_of,
                               const VectorIn& tolerance) {
  Indices order(table.rows);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [group](Index a, Index b) { return group[a] < group[b]; });
  Indices columns(table.cols());
  std::iota(columns.begin(), columns.end(), 0);

  Indices found;
  Table part = table;
  part.order = order.data();
  for (auto first = order.begin(); first != order.end(); first += part.rows) {
    part.offset = first - order.begin();
    part.rows =
        std::find_if(first, order.end(), [&](Index row) { return group[row] != group[*first]; }) - first;
    const std::optional<Factor> factor = factor_of(group[*first]);
    if (!factor) continue;
    for (const Index i : undetermined_rows(part, *factor, columns, tolerance, 1)) found.push_back(first[i]);
  }
  return found;
}

void predict_groups(const Table& table, const Index* group, const MatrixIn& shift,
                    const MatrixIn& centred_coef, Index responses, MatrixOut fitted, MatrixOut residuals,
                    int threads) {
  const Index design = shift.rows() - responses;
  const Vector no_shift = Vector::Zero(table.cols());
  for_each_block(table, no_shift.data(), 2.0 * kOverheadColumns * centred_coef.rows(), threads, [&] {
    return [&](Index first, const Block::View& rows) {
      // Predicts response k for as many rows from i on as `sum` has lanes. They are in one group.
      const auto predict = [&](Index i, Index k, auto sum) {
        using Values = decltype(sum);
        const double* centre = shift.col(group[first + i]).data();
        const double* coef = centred_coef.col(group[first + i]).data() + k * design;
        const auto centred = [&](Index j) { return Values::load(rows.col(j).data() + i) - centre[j]; };
        for (Index j = 0; j < design; ++j) sum = add_product(sum, centred(j), coef[j]);
        store(&fitted(first + i, k), sum + centre[design + k]);
        if (residuals.cols() > 0) store(&residuals(first + i, k), centred(design + k) - sum);
      };
      for (Index k = 0; k < responses; ++k) {
        Index i = 0;
        while (i < rows.rows()) {
          const Index* const next = group + first + i;
          if (i + simd::kLanes <= rows.rows() && std::equal(next + 1, next + simd::kLanes, next)) {
            predict(i, k, simd::Doubles(0.0));
            i += simd::kLanes;
          } else {
            predict(i, k, simd::Lanes<double, 1>(0.0));
            ++i;
          }
        }
      }
    };
  });
}

}  // namespace leapfit
