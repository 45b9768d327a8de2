// Fits that share no rows.
#include <numeric>

#include "batch/fitter.hpp"
#include "leapfit/estimable.hpp"

namespace leapfit {
namespace {

// Calls visit(fitter, i) for each i < count. Threads take runs of fits, so they seldom share a cache line.
template <class Visit>
void for_each_fit(const Problem& problem, Index count, const VectorIn& tolerance, Solutions& out, int threads,
                  const Visit& visit) {
  const Index runs = std::min<Index>(count, 64 * threads);
  parallel_for(runs, threads, [&] {
    return [&, fitter = Fitter(problem, tolerance, out)](Index run) mutable {
      for (Index i = count * run / runs; i < count * (run + 1) / runs; ++i) visit(fitter, i);
    };
  });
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
  Indices starts(count + 1), order;
  Problem sorted = problem;
  if (std::is_sorted(group, group + n)) {
    for (Index g = 0; g < count; ++g) {
      starts[g + 1] =
          std::find_if(group + starts[g], group + n, [g](Index next) { return next > g; }) - group;
    }
  } else {
    for (Index i = 0; i < n; ++i) ++starts[group[i]];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    order.resize(n);
    for (Index i = n - 1; i >= 0; --i) order[--starts[group[i]]] = i;
    sorted.table.order = order.data();
  }

  Solutions out(problem, count, extras);
  threads = threads_for(count * flops_of_fit(problem, static_cast<double>(n) / count), threads);
  // A group that would keep one thread busy after the others had finished gets all of them.
  const auto large = [&](Index g) {
    return starts[g + 1] - starts[g] > std::max<Index>(n / (4 * threads), 50000);
  };
  const auto fit = [&](Fitter& fitter, Index g, int its_threads) {
    fitter.rows(starts[g], starts[g + 1]);
    fitter.fit_part(g, its_threads);
  };
  for_each_fit(sorted, count, tolerance, out, threads, [&](Fitter& fitter, Index g) {
    if (g + 1 < count)
      sorted.table.prefetch(starts[g + 1], std::min(starts[g + 2] - starts[g + 1], kBlockRows));
    if (!large(g)) fit(fitter, g, 1);
  });
  for_each_fit(sorted, count, tolerance, out, 1, [&](Fitter& fitter, Index g) {
    if (large(g)) fit(fitter, g, threads);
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
  for_each_block(table, no_shift.data(), 8.0 * centred_coef.rows(), threads, [&] {
    return [&](Index first, const Block::View& rows) {
      // Row i, or as many rows from i on as `sum` has lanes.
      const auto predict = [&](Index i, Index k, auto sum) {
        using namespace Eigen::internal;
        using Values = decltype(sum);
        const double* centre = shift.col(group[first + i]).data();
        const double* coef = centred_coef.col(group[first + i]).data() + k * design;
        const auto centred = [&](Index j) {
          return psub(ploadu<Values>(rows.col(j).data() + i), pset1<Values>(centre[j]));
        };
        for (Index j = 0; j < design; ++j) sum = pmadd(centred(j), pset1<Values>(coef[j]), sum);
        pstoreu(&fitted(first + i, k), padd(sum, pset1<Values>(centre[design + k])));
        if (residuals.cols() > 0) pstoreu(&residuals(first + i, k), psub(centred(design + k), sum));
      };
      for (Index k = 0; k < responses; ++k) {
        for (Index i = 0; i < rows.rows();) {
          const Index* const next = group + first + i;
          if (i + simd::kLanes <= rows.rows() && std::equal(next + 1, next + simd::kLanes, next)) {
            predict(i, k, simd::all(0)), i += simd::kLanes;
          } else {
            predict(i++, k, 0.0);
          }
        }
      }
    };
  });
}

}  // namespace leapfit
