// The closed forms: everything that follows from the rows of Q = X R^-1.
#include "block.hpp"
#include "leapfit/influence.hpp"

namespace leapfit {
namespace {

using namespace simd;

// out = rows * factor, skipping the zeros above and below each column of a triangular factor. A general
// product would spend as long packing a narrow block as multiplying it. Both blocks have padded columns.
class BandedProduct {
 public:
  explicit BandedProduct(Matrix factor) : factor_(std::move(factor)) {
    for (Index j = 0; j < factor_.cols(); j += kWidth) {
      const auto strip = factor_.middleCols(j, std::min<Index>(kWidth, factor_.cols() - j));
      Index first = 0;
      Index end = strip.rows();
      while (first < end && strip.row(first).isZero(0)) ++first;
      while (first < end && strip.row(end - 1).isZero(0)) --end;
      nonzero_rows_.emplace_back(first, end);
    }
  }

  void operator()(const Block::View& rows, Block::View out) const {
    for (Index i = 0; i < rows.rows(); i += kHeight * kLanes) {
      with_constant<kHeight>((rows.rows() - i + kLanes - 1) / kLanes, [&](auto height) {
        for (Index j = 0; j < out.cols(); j += kWidth) {
          with_constant<kWidth>(out.cols() - j,
                                [&](auto width) { tile<decltype(height)::value, width>(rows, out, i, j); });
        }
      });
    }
  }

 private:
  // A tile of the product has this many vectors and columns. Its sums fit in 16 registers.
  static constexpr int kHeight = 2;
  static constexpr int kWidth = 6;

  template <int Height, int Width>
  void tile(const Block::View& rows, Block::View& out, Index i, Index j) const {
    Doubles sums[Width][Height];
    for (auto& column : sums) std::fill_n(column, Height, Doubles(0.0));
    const auto [first, end] = nonzero_rows_[j / kWidth];
    for (Index k = first; k < end; ++k) {
      Doubles x[Height];
      for (int h = 0; h < Height; ++h) x[h] = load(rows.col(k).data() + i + h * kLanes);
      for (int c = 0; c < Width; ++c) {
        const Doubles entry = factor_(k, j + c);
        for (int h = 0; h < Height; ++h) sums[c][h] = add_product(sums[c][h], x[h], entry);
      }
    }
    for (int c = 0; c < Width; ++c) {
      for (int h = 0; h < Height; ++h) store(out.col(j + c).data() + i + h * kLanes, sums[c][h]);
    }
  }

  Matrix factor_;
  std::vector<std::pair<Index, Index>>
      nonzero_rows_;  // for each strip of kWidth columns: its rows that are not zero
};

// Turns shifted rows into the changes in the coefficients that they cause.
class CoefficientChanges {
 public:
  CoefficientChanges(const Inverse& inverse, const VectorIn& column_scale)
      : rank_(inverse.matrix.cols()), to_q_(inverse.matrix), from_q_(unshifted(inverse, column_scale)) {}

  // Returns a function of (rows, their scales) that overwrites the rows.
  auto for_one_thread(Index most_rows) const {
    return [this, q = Block(most_rows, rank_)](Block::View rows, const VectorIn& scale) mutable {
      to_q_(rows, q.top(rows.rows()));
      from_q_(q.top(rows.rows()), rows);
      rows.array().colwise() *= scale.array();
    };
  }

 private:
  // The map from a row of Q to the coefficients of the columns as the caller has them, without the shift.
  static Matrix unshifted(const Inverse& inverse, const VectorIn& column_scale) {
    Matrix map = inverse.matrix.transpose();
    if (inverse.intercept) map.col(0) -= (map * inverse.shift.head(map.cols())).eval();
    return map * column_scale.asDiagonal();
  }

  Index rank_;
  BandedProduct to_q_;
  BandedProduct from_q_;
};

}  // namespace

Vector unit_variances(const Table& design, const Inverse& inverse, int threads) {
  Vector variances = Vector::Zero(design.rows);
  const BandedProduct to_q(inverse.matrix);
  for_each_block(design, inverse.shift.data(), inverse.matrix.size(), threads, [&] {
    return
        [&, block = Block(design.rows, inverse.matrix.cols())](Index first, const Block::View& rows) mutable {
          const auto q = block.top(rows.rows());
          to_q(rows, q);
          for (Index j = 0; j < q.cols(); ++j) variances.segment(first, q.rows()) += q.col(j).cwiseAbs2();
        };
  });
  return variances;
}

void coefficient_changes(const Table& design, const Inverse& inverse, const VectorIn& row_scale,
                         const VectorIn& column_scale, MatrixOut out, int threads) {
  const CoefficientChanges changes(inverse, column_scale);
  for_each_block(design, inverse.shift.data(), 2.0 * inverse.matrix.size(), threads, [&] {
    return [&, convert = changes.for_one_thread(design.rows)](Index first, const Block::View& rows) mutable {
      convert(rows, row_scale.segment(first, rows.rows()));
      out.middleRows(first, rows.rows()) = rows;
    };
  });
}

}  // namespace leapfit
