// The kernel of the QR: folding a block of rows B into a triangle R, so that R'R gains B'B.
//
// Reflector j touches row j of R and all of B. Reflectors are made four at a time and applied together, as in
// the compact WY form (Schreiber and Van Loan, 1989), so nearly all flops are in register-blocked products.
// The work goes left to right in tiles of columns that stay in the first-level cache. A tile changes only its
// own columns of R, so the next block of rows can follow one tile behind on another thread.
#pragma once

#include "block.hpp"

namespace leapfit {

class QrUpdater {
 public:
  static constexpr Index kTile = 12;  // columns

  // For blocks of up to `rows` rows. Of the `cols` columns, the first `design` get reflectors.
  QrUpdater(Index rows, Index design, Index cols);

  // Starts a block and returns it to be filled. Its columns before `first_column` are zero and are not read.
  Block::View start(Index rows, Index first_column = 0);

  // The first column of the first tile that the block changes.
  Index first_tile() const { return first_tile_; }

  // Folds the tile that starts at `column` into r, after the tiles to its left.
  void update_tile(Index column, Matrix& r);

  // Folds in all tiles.
  void update(Matrix& r) {
    for (Index column = first_tile_; column < r.cols(); column += kTile) update_tile(column, r);
  }

  // Reflector k is I - tau v v', where v is `head` in row k of R and column k of the block below.
  struct Panel {
    static constexpr int kWidth = 4;
    double head[kWidth];
    double tau[kWidth];
    double overlap[kWidth][kWidth];  // overlap[k][l] = v_k' v_l for l < k
  };
  static_assert(kTile % Panel::kWidth == 0, "A panel must lie within one tile");

 private:
  Index design_;
  Index padded_rows_ = 0;
  Index first_tile_ = 0;
  Block block_;
  std::vector<Panel> panels_;
};

}  // namespace leapfit
