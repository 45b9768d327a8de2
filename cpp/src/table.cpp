#include "leapfit/table.hpp"

#include <algorithm>
#include <cstring>

#include "simd.hpp"

namespace leapfit {
namespace {

using simd::kLanes;

const char* bytes(const Column& column) { return static_cast<const char*>(column.values); }

// NumPy arrays need not be aligned.
template <class T>
double read(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<double>(value);
}

template <class T>
void load_values(const Column& column, const Index* order, Index first, Index count, double shift,
                 double* __restrict out) {
  const Index stride = column.stride;
  const char* from = bytes(column);
  if (order) {
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + order[first + i] * stride) - shift;
  } else if (stride == sizeof(T)) {
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + (first + i) * sizeof(T)) - shift;
  } else {
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + (first + i) * stride) - shift;
  }
}

constexpr decltype(&load_values<double>) kLoaders[] = {// in the order of Scalar
                                                       load_values<double>,        load_values<float>,
                                                       load_values<std::int64_t>,  load_values<std::int32_t>,
                                                       load_values<std::int16_t>,  load_values<std::int8_t>,
                                                       load_values<std::uint64_t>, load_values<std::uint32_t>,
                                                       load_values<std::uint16_t>, load_values<std::uint8_t>};

void load_column(const Table& table, const Column& column, Index first, Index count, double shift,
                 double* __restrict out) {
  if (column.values) {
    kLoaders[static_cast<int>(column.type)](column, table.order, table.offset + first, count,
                                            column.codes ? 0 : shift, out);
  } else {
    std::fill_n(out, count, column.codes ? 1 : 1 - shift);
  }
  if (!column.codes) return;
  for (Index i = 0; i < count; ++i) {
    out[i] = out[i] * column.lookup[column.codes[table.source_row(first + i)]] - shift;
  }
}

// How many columns from j on are doubles that lie side by side in each row, as in a C-ordered matrix.
Index adjacent_columns(const Table& table, Index j) {
  const Column& head = table.columns[j];
  Index count = 0;
  for (; head.values && j + count < table.cols(); ++count) {
    const Column& next = table.columns[j + count];
    if (next.type != Scalar::f64 || next.codes || next.stride != head.stride) break;
    if (bytes(next) != bytes(head) + count * sizeof(double)) break;
  }
  return count;
}

// Loads such columns by transposing square tiles. The last tile of each side overlaps the one before it.
void load_adjacent(const Table& table, const Column& head, Index first, const double* shift, MatrixOut out) {
  const Index rows = out.rows(), cols = out.cols(), stride = out.outerStride();
  double* const to = out.data();
  for (Index down = 0; down < rows; down += kLanes) {
    const Index i = std::min(down, rows - kLanes);
    const double* from[kLanes];
    for (int k = 0; k < kLanes; ++k) {
      from[k] = reinterpret_cast<const double*>(bytes(head) + table.source_row(first + i + k) * head.stride);
    }
    for (Index across = 0; across < cols; across += kLanes) {
      const Index j = std::min(across, cols - kLanes);
      const simd::Pack centre = simd::load(shift + j);
      Eigen::internal::PacketBlock<simd::Pack, kLanes> tile;
      for (int k = 0; k < kLanes; ++k) tile.packet[k] = simd::sub(simd::load(from[k] + j), centre);
      Eigen::internal::ptranspose(tile);
      for (int k = 0; k < kLanes; ++k) simd::store(to + (j + k) * stride + i, tile.packet[k]);
    }
  }
}

}  // namespace

void Table::append(const MatrixIn& matrix) {
  rows = matrix.rows();
  for (Index j = 0; j < matrix.cols(); ++j) columns.push_back({matrix.col(j).data()});
}

void Table::load(Index first, const double* shift, MatrixOut block) const {
  for (Index j = 0; j < block.cols();) {
    const Index run = block.rows() < kLanes ? 0 : std::min(adjacent_columns(*this, j), block.cols() - j);
    if (run >= kLanes) {
      load_adjacent(*this, columns[j], first, shift + j, block.middleCols(j, run));
      j += run;
    } else {
      load_column(*this, columns[j], first, block.rows(), shift[j], block.col(j).data());
      ++j;
    }
  }
}

}  // namespace leapfit
