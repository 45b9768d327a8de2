// The machine's vector of doubles. Eigen's packet functions give one source for every instruction set.
#pragma once

#include <type_traits>
#include <utility>

#include "leapfit/types.hpp"

namespace leapfit::simd {

using Pack = Eigen::internal::packet_traits<double>::type;
inline constexpr int kLanes = Eigen::internal::packet_traits<double>::size;

EIGEN_ALWAYS_INLINE Pack load(const double* from) { return Eigen::internal::ploadu<Pack>(from); }
EIGEN_ALWAYS_INLINE void store(double* to, Pack value) { Eigen::internal::pstoreu(to, value); }
EIGEN_ALWAYS_INLINE Pack all(double value) { return Eigen::internal::pset1<Pack>(value); }
EIGEN_ALWAYS_INLINE Pack add(Pack a, Pack b) { return Eigen::internal::padd(a, b); }
EIGEN_ALWAYS_INLINE Pack sub(Pack a, Pack b) { return Eigen::internal::psub(a, b); }
EIGEN_ALWAYS_INLINE Pack mul(Pack a, Pack b) { return Eigen::internal::pmul(a, b); }
EIGEN_ALWAYS_INLINE Pack madd(Pack a, Pack b, Pack c) { return Eigen::internal::pmadd(a, b, c); }  // ab + c
EIGEN_ALWAYS_INLINE double sum(Pack a) { return Eigen::internal::predux(a); }

template <class Integer>
constexpr Integer round_up(Integer count, int multiple = kLanes) {
  return (count + multiple - 1) / multiple * multiple;
}

// Calls body(N) with 1 <= count <= Most as a compile-time constant N, so that loops up to N unroll.
template <int Most, class Body>
EIGEN_ALWAYS_INLINE void with_constant(Index count, Body&& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

}  // namespace leapfit::simd
