// Leaving out each cluster. With Q_g and e_g its weighted rows of Q and residuals, Q'y changes by
//
//     (I - Q_g'Q_g)^-1 Q_g'e_g  =  Q_g'(I - Q_g Q_g')^-1 e_g,
//
// and the smaller of the two systems is solved. The subtraction loses its digits in a direction that the
// cluster all but determines. There are O(p) such directions in all, and one more pass sums what the other
// rows say of them.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <numeric>

#include "block.hpp"
#include "influence/gram_root.hpp"
#include "leapfit/sandwich.hpp"

namespace leapfit {
namespace {

// The other rows' share of the information on a direction: below the first it is summed from those rows, and
// below the second it is rounding error.
constexpr double kLeastShareBySubtraction = 1e-3;
constexpr double kLeastShareKnown = 1e-16;

using SymmetricEigen = Eigen::SelfAdjointEigenSolver<Matrix>;

// The directions that one cluster all but determines.
struct Dominated {
  Index cluster;
  Matrix directions;  // orthonormal columns
  Vector score;       // the cluster's, along them
  Matrix others;      // Q'Q of the other rows, along them
};

class ClusterJackknife {
 public:
  ClusterJackknife(const Table& design, const Inverse& inverse, const VectorIn& weights,
                   const VectorIn& residuals, const Clusters& clusters)
      : design_(design),
        inverse_(inverse),
        root_weights_(weights.cwiseSqrt()),
        residuals_(residuals.cwiseProduct(root_weights_)),
        clusters_(clusters),
        rank_(inverse.matrix.cols()),
        starts_(clusters.count + 1, 0),
        order_(design.rows),
        changes_(Matrix::Zero(clusters.count, rank_)) {
    for (Index i = 0; i < design.rows; ++i) ++starts_[clusters.of_row[i] + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Indices next = starts_;
    for (Index i = 0; i < design.rows; ++i) order_[next[clusters.of_row[i]]++] = i;
  }

  Jackknife run(int threads) {
    Table sorted = design_;
    sorted.order = order_.data();
    parallel_for(clusters_.count, threads_for(4.0 * design_.rows * inverse_.matrix.size(), threads),
                 [&] { return [&](Index cluster) { leave_out(sorted, cluster); }; });
    std::sort(dominated_.begin(), dominated_.end(),
              [](const Dominated& a, const Dominated& b) { return a.cluster < b.cluster; });
    if (!dominated_.empty()) sum_other_rows();
    Matrix unknown = finish_dominated();
    return {gram_root(changes_, threads), std::move(unknown)};
  }

 private:
  void leave_out(const Table& sorted, Index cluster) {
    const Index end = starts_[cluster + 1];
    const Index size = end - starts_[cluster];
    if (size == 0) return;
    const bool by_row = size < rank_;
    const Index step = std::max(kBlockRows, rank_);  // so a cluster that goes by row is one step
    Matrix q;
    Vector errors;
    Matrix gram = Matrix::Zero(std::min(size, rank_), std::min(size, rank_));
    Vector score = Vector::Zero(rank_);
    for (Index first = starts_[cluster]; first < end; first += step) {
      load_q(sorted, first, std::min(step, end - first), q, errors);
      score.noalias() += q.transpose() * errors;
      if (by_row) {
        gram.noalias() = q * q.transpose();
      } else {
        gram.noalias() += q.transpose() * q;
      }
    }

    Matrix directions;
    Vector change = solve_remainder(gram, by_row ? errors : score, directions);
    if (by_row) change = q.transpose() * change;
    changes_.row(cluster) = change.transpose();
    const Index count = directions.cols();
    if (count == 0) return;
    if (by_row) directions = Matrix(q.transpose() * directions).colwise().normalized();
    const std::lock_guard<std::mutex> lock(mutex_);
    dominated_.push_back({cluster, directions, directions.transpose() * score, Matrix::Zero(count, count)});
  }

  void load_q(const Table& sorted, Index first, Index count, Matrix& q, Vector& errors) const {
    Matrix rows(count, design_.cols());
    for (Index i = 0; i < count; i += kBlockRows) {
      sorted.load(first + i, inverse_.shift.data(), rows.middleRows(i, std::min(kBlockRows, count - i)));
    }
    q.noalias() = rows * inverse_.matrix;
    errors.resize(count);
    for (Index i = 0; i < count; ++i) {
      q.row(i) *= root_weights_[order_[first + i]];
      errors[i] = residuals_[order_[first + i]];
    }
  }

  // Solves (I - gram) x = right, but for the eigenvectors of `gram` that it moves to `left_out`.
  static Vector solve_remainder(const Matrix& gram, const Vector& right, Matrix& left_out) {
    const Index size = gram.rows();
    if (1 - gram.trace() >= kLeastShareBySubtraction) {  // the trace bounds every eigenvalue
      return Eigen::LLT<Matrix>(Matrix::Identity(size, size) - gram).solve(right);
    }
    const SymmetricEigen eigen(gram);
    const Vector shares = 1 - eigen.eigenvalues().array();  // falling
    const Index safe = (shares.array() >= kLeastShareBySubtraction).count();
    left_out = eigen.eigenvectors().rightCols(size - safe);
    const Matrix vectors = eigen.eigenvectors().leftCols(safe);
    const Vector along = vectors.transpose() * right;
    return vectors * along.cwiseQuotient(shares.head(safe)).eval();
  }

  Index dominated_directions() const {
    Index count = 0;
    for (const Dominated& one : dominated_) count += one.directions.cols();
    return count;
  }

  void sum_other_rows() {
    Matrix map(design_.cols(), dominated_directions());
    Index column = 0;
    for (const Dominated& one : dominated_) {
      map.middleCols(column, one.directions.cols()) = inverse_.matrix * one.directions;
      column += one.directions.cols();
    }
    for_each_block(design_, inverse_.shift.data(), 0, 1, [&] {
      return [&](Index first, const Block::View& rows) {
        Matrix along = rows * map;
        along.array().colwise() *= root_weights_.segment(first, rows.rows()).array();
        Index next = 0;
        for (Dominated& one : dominated_) {
          auto own = along.middleCols(next, one.directions.cols());
          next += own.cols();
          for (Index i = 0; i < own.rows(); ++i) {
            if (clusters_.of_row[first + i] == one.cluster) own.row(i).setZero();
          }
          one.others.noalias() += own.transpose() * own;
        }
      };
    });
  }

  // Adds the changes along the directions that the other rows determine, and returns the rest.
  Matrix finish_dominated() {
    Matrix unknown(rank_, dominated_directions());
    Index count = 0;
    for (const Dominated& one : dominated_) {
      const SymmetricEigen eigen(one.others);
      for (Index k = 0; k < one.others.cols(); ++k) {
        const double share = eigen.eigenvalues()[k];
        const Vector direction = one.directions * eigen.eigenvectors().col(k);
        if (share < kLeastShareKnown) {
          unknown.col(count++) = direction;
        } else {
          const double change = eigen.eigenvectors().col(k).dot(one.score) / share;
          changes_.row(one.cluster) += change * direction.transpose();
        }
      }
    }
    return unknown.leftCols(count);
  }

  const Table& design_;
  const Inverse& inverse_;
  Vector root_weights_;
  Vector residuals_;  // weighted
  Clusters clusters_;
  Index rank_;
  Indices starts_;  // of each cluster in order_
  Indices order_;   // the rows, cluster by cluster
  Matrix changes_;  // a row per cluster
  std::vector<Dominated> dominated_;
  std::mutex mutex_;
};

}  // namespace

Jackknife leave_clusters_out(const Table& design, const Inverse& inverse, const VectorIn& weights,
                             const VectorIn& residuals, const Clusters& clusters, int threads) {
  return ClusterJackknife(design, inverse, weights, residuals, clusters).run(threads);
}

}  // namespace leapfit
