// A view of the caller's data, column by column, in whatever type and layout it has.
//
// Everything that grows with the number of rows reads it through Table::load, a cache-sized block at a time.
// So no routine copies a whole matrix, and a model matrix with factors never has to be built.
#pragma once

#include <cstdint>

#include "leapfit/types.hpp"

namespace leapfit {

enum class Scalar : std::uint8_t { f64, f32, i64, i32, i16, i8, u64, u32, u16, u8, f16, boolean };

// Entry i is values[i] * lookup[codes[i]]. An absent factor counts as 1, so Column{} is the intercept.
struct Column {
  const void* values = nullptr;
  Index stride = sizeof(double);  // in bytes
  Scalar type = Scalar::f64;
  const std::int32_t* codes = nullptr;
  const double* lookup = nullptr;
};

struct Table {
  Index rows = 0;
  std::vector<Column> columns;
  const Index* order = nullptr;  // if given, row i of the table is row order[offset + i] of the data
  Index offset = 0;              // otherwise it is row offset + i

  Index cols() const { return length(columns); }
  Index source_row(Index row) const { return order ? order[offset + row] : offset + row; }

  // Adds the columns of a matrix, which must outlive the table.
  void append(const MatrixIn& matrix);

  // Fills `block` with the rows from `first` on, less shift[j] in column j.
  void load(Index first, const double* shift, MatrixOut block) const;

  // Asks the memory for a few rows that will be loaded soon.
  void prefetch(Index first, Index count) const;
};

// Least squares of the last `responses` columns of the table on the others, which are called the design.
struct Problem {
  Table table;
  Index responses = 1;
  bool intercept = true;            // the first column is Column{}
  const double* weights = nullptr;  // by row of the data; none means all 1

  Index design() const { return table.cols() - responses; }
  double weight(Index row) const { return weights ? weights[table.source_row(row)] : 1; }
};

// As memcpy, on several threads if there is enough to copy.
void copy_bytes(const void* from, void* to, Index bytes, int threads);

}  // namespace leapfit
