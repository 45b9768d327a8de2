#include "leapfit/predict.hpp"

#include <cstring>

#include "block.hpp"
#include "qr/strips.hpp"

namespace leapfit {
namespace {

// The increment of SplitMix64: 2^64 over the golden ratio.
constexpr Fingerprint kKeyIncrement = 0x9e3779b97f4a7c15;

// The finalizer of SplitMix64: every bit of the input reaches every bit of the output.
Fingerprint mix(Fingerprint x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// Each entry is keyed by its place and multiplied by its own other half, so that moved, swapped and negated
// entries all show. Blocks add up, in any order.
Fingerprint block_fingerprint(Index first, const MatrixIn& block) {
  Fingerprint hash = mix(first + 1);
  for (Index j = 0; j < block.cols(); ++j) {
    const double* column = block.col(j).data();
    Fingerprint total = 0;
    Fingerprint key = hash;
    for (Index i = 0; i < block.rows(); ++i) {
      Fingerprint bits;
      std::memcpy(&bits, column + i, sizeof bits);
      const Fingerprint keyed = bits ^ key;
      total += (keyed & 0xffffffff) * (keyed >> 32) + bits;
      key += kKeyIncrement;
    }
    hash = mix(hash + total);
  }
  return hash;
}

}  // namespace

void predict(const Table& design, const Predictor& predictor, MatrixOut fitted, int threads) {
  const auto level = predictor.shift.tail(fitted.cols()).transpose();
  for_each_block(design, predictor.shift.data(), 2.0 * predictor.coef.size(), threads, [&] {
    return [&](Index first, const Block::View& rows) {
      auto out = fitted.middleRows(first, rows.rows());
      out.noalias() = rows * predictor.coef;
      out.rowwise() += level;
    };
  });
}

void fit_rows(const Problem& problem, const Predictor& predictor, MatrixOut fitted, MatrixOut residuals,
              Fingerprint* fingerprint, int threads) {
  if (strips_in(problem) > 1) {
    return for_each_strip(problem, threads, [&](const Strip& strip, int its_threads) {
      const Index first = strip.first;
      const Index count = strip.problem.responses;
      const Vector shift = strip.entries_of(predictor.shift);
      fit_rows(strip.problem, {shift, predictor.coef.middleCols(first, count)},
               fitted.middleCols(first, count), residuals.middleCols(first, count),
               first == 0 ? fingerprint : nullptr, its_threads);
    });
  }
  const Index design = problem.design();
  const auto level = predictor.shift.tail(problem.responses).transpose();
  std::atomic<Fingerprint> total{0};
  for_each_block(problem.table, predictor.shift.data(), 2.0 * predictor.coef.size(), threads, [&] {
    return [&](Index first, const Block::View& rows) {
      auto out = fitted.middleRows(first, rows.rows());
      out.noalias() = rows.leftCols(design) * predictor.coef;
      residuals.middleRows(first, rows.rows()) = rows.rightCols(problem.responses) - out;
      out.rowwise() += level;
      if (fingerprint) total += block_fingerprint(first, rows.leftCols(design));
    };
  });
  if (fingerprint) *fingerprint = total;
}

Fingerprint fingerprint_of(const Table& design, const VectorIn& shift, int threads) {
  std::atomic<Fingerprint> total{0};
  for_each_block(design, shift.data(), 0, threads, [&] {
    return [&](Index first, const Block::View& rows) { total += block_fingerprint(first, rows); };
  });
  return total;
}

}  // namespace leapfit
