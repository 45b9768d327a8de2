#include "leapfit/table.hpp"

#include <algorithm>
#include <cstring>

#include "parallel.hpp"
#include "simd.hpp"

namespace leapfit {
namespace {

constexpr Index kLine = 64;  // bytes

const char* bytes(const Column& column) { return static_cast<const char*>(column.values); }

// Between blocks the memory lies idle, and the hardware's own prefetcher is slow to start again. This asks
// for the lines that follow at some distance. They may lie past the data, which a prefetch allows.
void prefetch_ahead(const void* start, Index bytes, Index distance) {
  const auto first = reinterpret_cast<std::uintptr_t>(start) + distance;
  for (Index i = 0; i < bytes; i += kLine)
    Eigen::internal::prefetch(reinterpret_cast<const char*>(first + i));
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

// In the order of Scalar.
constexpr decltype(&load_values<double>) kLoaders[] = {
    load_values<double>,        load_values<float>,         load_values<std::int64_t>,
    load_values<std::int32_t>,  load_values<std::int16_t>,  load_values<std::int8_t>,
    load_values<std::uint64_t>, load_values<std::uint32_t>, load_values<std::uint16_t>,
    load_values<std::uint8_t>,  load_values<Eigen::half>,   load_values<bool>};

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
template <class Pack = simd::Pack>
bool load_adjacent(const Table& table, const Column& head, Index first, const double* shift, MatrixOut out) {
  using namespace Eigen::internal;
  constexpr int kSide = unpacket_traits<Pack>::size;
  const Index rows = out.rows(), cols = out.cols(), stride = out.outerStride();
  if (std::min(rows, cols) < kSide) {
    if constexpr (kSide <= 2) {
      return false;
    } else {
      return load_adjacent<typename unpacket_traits<Pack>::half>(table, head, first, shift, out);
    }
  }
  double* const to = out.data();
  const Table rows_only{0, {}, table.order, table.offset};  // a local, which the stores below cannot alias
  const char* const start = bytes(head);
  const Index row_stride = head.stride;
  constexpr Index kDistance = 8192;
  const bool dense = !table.order && row_stride > 0 && row_stride <= 16 * cols;
  for (Index down = 0; down < rows; down += kSide) {
    const Index i = std::min(down, rows - kSide);
    const double* from[kSide];
    for (int k = 0; k < kSide; ++k) {
      from[k] = reinterpret_cast<const double*>(start + rows_only.source_row(first + i + k) * row_stride);
    }
    for (Index across = 0; across < cols; across += kSide) {
      const Index j = std::min(across, cols - kSide);
      const Pack centre = ploadu<Pack>(shift + j);
      if (dense) prefetch_ahead(from[0], sizeof(Pack) * kSide, kDistance + across * sizeof(Pack));
      PacketBlock<Pack, kSide> tile;
      for (int k = 0; k < kSide; ++k) tile.packet[k] = psub(ploadu<Pack>(from[k] + j), centre);
      ptranspose(tile);
      for (int k = 0; k < kSide; ++k) pstoreu(to + (j + k) * stride + i, tile.packet[k]);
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
  const char* last = nullptr;
  for (Index j = 0; j < cols(); ++j) {
    const Column& column = columns[j];
    const bool ends_run = j + 1 == cols() || columns[j + 1].stride != column.stride;
    const auto distance =
        reinterpret_cast<std::uintptr_t>(column.values) - reinterpret_cast<std::uintptr_t>(last);
    if (!column.values || (distance < kLine && !ends_run)) continue;  // on the lines of its neighbours
    last = bytes(column);
    const Index step = order ? 1 : std::max<Index>(kLine / std::max<Index>(std::abs(column.stride), 1), 1);
    for (Index i = first; i < first + count; i += step)
      Eigen::internal::prefetch(last + source_row(i) * column.stride);
  }
}

void Table::load(Index first, const double* shift, MatrixOut block) const {
  for (Index j = 0; j < block.cols();) {
    const Index run = block.rows() < 2 ? 0 : std::min(adjacent_columns(*this, j), block.cols() - j);
    if (run >= 2 && load_adjacent(*this, columns[j], first, shift + j, block.middleCols(j, run))) {
      j += run;
    } else {
      load_column(*this, columns[j], first, block.rows(), shift[j], block.col(j).data());
      ++j;
    }
  }
}

void copy_bytes(const void* from, void* to, Index bytes, int threads) {
  constexpr Index kPiece = 1 << 17;
  parallel_for((bytes + kPiece - 1) / kPiece, threads_for(2.0 * bytes, threads), [&] {
    return [&](Index piece) {
      const Index first = piece * kPiece;
      std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
                  std::min(kPiece, bytes - first));
    };
  });
}

}  // namespace leapfit
