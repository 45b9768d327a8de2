#include "leapfit/table.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "parallel.hpp"
#include "simd.hpp"

namespace leapfit {
namespace {

using simd::kCacheLineBytes;

// A row-major matrix is prefetched this far ahead, if at least half of each row is in use.
constexpr Index kPrefetchBytes = 8192;

const char* bytes(const Column& column) { return static_cast<const char*>(column.values); }

// Between blocks the memory lies idle, and the hardware's own prefetcher is slow to start again. This asks
// for the lines that follow at some distance. They may lie past the data, which a prefetch allows.
void prefetch_ahead(const void* start, Index bytes, Index distance) {
  const auto first = reinterpret_cast<std::uintptr_t>(start) + distance;
  for (Index i = 0; i < bytes; i += kCacheLineBytes) simd::prefetch(reinterpret_cast<const char*>(first + i));
}

// NumPy arrays need not be aligned.
template <class T>
double read(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<double>(value);
}

// NumPy takes any byte but 0 for true, and a C++ bool may only hold 0 or 1.
template <>
double read<bool>(const char* from) {
  return *from != 0;
}

template <>
double read<Eigen::half>(const char* from) {
  std::uint16_t bits;
  std::memcpy(&bits, from, sizeof bits);
  return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
}

template <class T>
void load_values(const Column& column, const Index* order, Index first, Index count, double shift,
                 double* __restrict out) {
  const Index stride = column.stride;
  const char* from = bytes(column);
  if (order) {
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + order[first + i] * stride) - shift;
  } else if (stride == sizeof(T)) {
    prefetch_ahead(from + first * stride, count * stride, count * stride);
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + (first + i) * sizeof(T)) - shift;
  } else {
    for (Index i = 0; i < count; ++i) out[i] = read<T>(from + (first + i) * stride) - shift;
  }
}

// One for each value of Scalar, in its order.
constexpr decltype(&load_values<double>) kLoaders[] = {
    load_values<double>,        load_values<float>,         load_values<std::int64_t>,
    load_values<std::int32_t>,  load_values<std::int16_t>,  load_values<std::int8_t>,
    load_values<std::uint64_t>, load_values<std::uint32_t>, load_values<std::uint16_t>,
    load_values<std::uint8_t>,  load_values<Eigen::half>,   load_values<bool>};
static_assert(std::size(kLoaders) == static_cast<int>(Scalar::boolean) + 1);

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

// Loads such columns by transposing square tiles, of the widest vector that fits. The last tile of each side
// overlaps the one before it. Returns false if none fits.
template <int Side = simd::kLanes>
bool load_adjacent(const Table& table, const Column& head, Index first, const double* shift, MatrixOut out) {
  using TileRow = simd::Lanes<double, Side>;
  const Index rows = out.rows();
  const Index cols = out.cols();
  if (std::min(rows, cols) < Side) {
    if constexpr (Side > 2) return load_adjacent<Side / 2>(table, head, first, shift, out);
    return false;
  }
  // These are locals, so that the compiler knows that the stores below do not change them.
  double* const to = out.data();
  const Index out_stride = out.outerStride();
  const Table rows_only{0, {}, table.order, table.offset};
  const char* const start = bytes(head);
  const Index row_stride = head.stride;
  const bool dense = !table.order && row_stride > 0 && row_stride <= 2 * cols * Index{sizeof(double)};

  for (Index down = 0; down < rows; down += Side) {
    const Index i = std::min(down, rows - Side);
    const double* from[Side];
    for (int k = 0; k < Side; ++k) {
      from[k] = reinterpret_cast<const double*>(start + rows_only.source_row(first + i + k) * row_stride);
    }
    for (Index across = 0; across < cols; across += Side) {
      const Index j = std::min(across, cols - Side);
      const TileRow centre = TileRow::load(shift + j);
      TileRow tile[Side];
      if (dense) prefetch_ahead(from[0], sizeof tile, kPrefetchBytes + across * sizeof(TileRow));
      for (int k = 0; k < Side; ++k) tile[k] = TileRow::load(from[k] + j) - centre;
      transpose(tile);
      for (int k = 0; k < Side; ++k) store(to + (j + k) * out_stride + i, tile[k]);
    }
  }
  return true;
}

}  // namespace

void Table::append(const MatrixIn& matrix) {
  rows = matrix.rows();
  for (Index j = 0; j < matrix.cols(); ++j) columns.push_back({matrix.col(j).data()});
}

void Table::prefetch(Index first, Index count) const {
  std::uintptr_t last_fetched = 0;
  for (Index j = 0; j < cols(); ++j) {
    const Column& column = columns[j];
    if (!column.values) continue;
    // In a row-major matrix, most columns lie on the cache lines of their neighbours.
    const auto address = reinterpret_cast<std::uintptr_t>(column.values);
    const bool ends_matrix = j + 1 == cols() || columns[j + 1].stride != column.stride;
    if (address - last_fetched < kCacheLineBytes && !ends_matrix) continue;
    last_fetched = address;

    const Index rows_per_line = kCacheLineBytes / std::max<Index>(std::abs(column.stride), 1);
    const Index step = order ? 1 : std::max<Index>(rows_per_line, 1);
    for (Index i = first; i < first + count; i += step)
      simd::prefetch(bytes(column) + source_row(i) * column.stride);
  }
}

void Table::load(Index first, const double* shift, MatrixOut block) const {
  assert(first >= 0 && first + block.rows() <= rows && block.cols() <= cols());
  Index j = 0;
  while (j < block.cols()) {
    const Index run = block.rows() < 2 ? 0 : std::min(adjacent_columns(*this, j), block.cols() - j);
    const bool loaded =
        run >= 2 && load_adjacent(*this, columns[j], first, shift + j, block.middleCols(j, run));
    if (!loaded) load_column(*this, columns[j], first, block.rows(), shift[j], block.col(j).data());
    j += loaded ? run : 1;
  }
}

void copy_bytes(const void* from, void* to, Index bytes, int threads) {
  constexpr Index kPieceBytes = 1 << 17;
  parallel_for((bytes + kPieceBytes - 1) / kPieceBytes, threads_for(2.0 * bytes, threads), [&] {
    return [&](Index piece) {
      const Index first = piece * kPieceBytes;
      std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
                  std::min(kPieceBytes, bytes - first));
    };
  });
}

}  // namespace leapfit
