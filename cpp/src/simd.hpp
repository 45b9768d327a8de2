// The machine's vector registers, with ordinary operators and one behaviour on every instruction set.
//
// This is the only file that calls Eigen's packet functions, which are a private API.
#pragma once

#include <type_traits>

#include "leapfit/types.hpp"

namespace leapfit::simd {

namespace packets = Eigen::internal;

// `Count` values, by default as many as the widest register holds. A scalar converts to a copy in each lane.
// A comparison gives a mask, with all bits set in the lanes where it holds.
template <class T, int Count = packets::packet_traits<T>::size>
class Lanes {
 public:
  static constexpr int kCount = Count;

  Lanes() = default;
  EIGEN_ALWAYS_INLINE Lanes(T value) : packet_(packets::pset1<Packet>(value)) {}

  // Memory need not be aligned.
  static EIGEN_ALWAYS_INLINE Lanes load(const T* from) { return wrap(packets::ploadu<Packet>(from)); }
  friend EIGEN_ALWAYS_INLINE void store(T* to, Lanes a) { packets::pstoreu(to, a.packet_); }

  friend EIGEN_ALWAYS_INLINE Lanes operator+(Lanes a, Lanes b) {
    return wrap(packets::padd(a.packet_, b.packet_));
  }
  friend EIGEN_ALWAYS_INLINE Lanes operator-(Lanes a, Lanes b) {
    return wrap(packets::psub(a.packet_, b.packet_));
  }
  friend EIGEN_ALWAYS_INLINE Lanes operator*(Lanes a, Lanes b) {
    return wrap(packets::pmul(a.packet_, b.packet_));
  }
  friend Lanes operator/(Lanes a, Lanes b) { return wrap(packets::pdiv(a.packet_, b.packet_)); }
  friend Lanes operator|(Lanes a, Lanes b) { return wrap(packets::por(a.packet_, b.packet_)); }
  friend Lanes operator&(Lanes a, Lanes b) { return wrap(packets::pand(a.packet_, b.packet_)); }
  void operator+=(Lanes other) { *this = *this + other; }
  void operator|=(Lanes other) { *this = *this | other; }

  // a + b c and a - b c, rounded once where the machine has a fused multiply-add.
  friend EIGEN_ALWAYS_INLINE Lanes add_product(Lanes a, Lanes b, Lanes c) {
    return wrap(packets::pmadd(b.packet_, c.packet_, a.packet_));
  }
  friend EIGEN_ALWAYS_INLINE Lanes less_product(Lanes a, Lanes b, Lanes c) {
    return wrap(packets::pnmadd(b.packet_, c.packet_, a.packet_));
  }

  // Where either side is NaN, `<` is false and `less_or_nan` is true.
  friend Lanes operator<(Lanes a, Lanes b) { return wrap(packets::pcmp_lt(a.packet_, b.packet_)); }
  friend Lanes less_or_nan(Lanes a, Lanes b) { return wrap(packets::pcmp_lt_or_nan(a.packet_, b.packet_)); }

  // Like std::min and std::max, these return `a` where either side is NaN. The instructions of x86 do that.
  // Those of NEON return NaN, so other machines compare and select.
#ifdef EIGEN_VECTORIZE_SSE2
  friend Lanes min(Lanes a, Lanes b) { return wrap(packets::pmin(a.packet_, b.packet_)); }
  friend Lanes max(Lanes a, Lanes b) { return wrap(packets::pmax(a.packet_, b.packet_)); }
#else
  friend Lanes min(Lanes a, Lanes b) { return wrap(packets::pselect((b < a).packet_, b.packet_, a.packet_)); }
  friend Lanes max(Lanes a, Lanes b) { return wrap(packets::pselect((a < b).packet_, b.packet_, a.packet_)); }
#endif
  friend Lanes clamp_to_unit(Lanes a) { return min(max(a, T{0}), T{1}); }
  friend Lanes abs(Lanes a) { return wrap(packets::pabs(a.packet_)); }
  friend Lanes sqrt(Lanes a) { return wrap(packets::psqrt(a.packet_)); }

  // The sign of a NaN differs from machine to machine, so a test of signs must rule NaN out first.
  friend Lanes sign_bit(Lanes a) { return a & T{-0.0}; }
  friend bool any_sign_bit(Lanes a) { return any((sign_bit(a) | T{1}) < T{0}); }
  // For 32-bit integers: 1 in the negative lanes and 0 in the others.
  friend Lanes one_if_negative(Lanes a) { return wrap(packets::plogical_shift_right<31>(a.packet_)); }

  // Reductions across the lanes. `largest` must not meet a NaN, which max(so_far, next) never lets in.
  friend EIGEN_ALWAYS_INLINE T sum(Lanes a) { return packets::predux(a.packet_); }
  friend T largest(Lanes a) { return packets::predux_max(a.packet_); }
  friend bool any(Lanes mask) { return packets::predux_any(mask.packet_); }

  // Transposes the square matrix that has these rows.
  friend EIGEN_ALWAYS_INLINE void transpose(Lanes (&rows)[Count]) {
    packets::PacketBlock<Packet, Count> block;
    for (int k = 0; k < Count; ++k) block.packet[k] = rows[k].packet_;
    packets::ptranspose(block);
    for (int k = 0; k < Count; ++k) rows[k].packet_ = block.packet[k];
  }

 private:
  using Packet = typename packets::find_packet_by_size<T, Count>::type;
  static_assert(sizeof(Packet) == Count * sizeof(T), "The machine has no register of this width");

  static EIGEN_ALWAYS_INLINE Lanes wrap(Packet packet) {
    Lanes lanes;
    lanes.packet_ = packet;
    return lanes;
  }

  Packet packet_;
};

using Doubles = Lanes<double>;
using Floats = Lanes<float>;
using Ints = Lanes<int>;

inline constexpr int kLanes = Doubles::kCount;
inline constexpr int kCacheLineBytes = 64;

template <class T>
EIGEN_ALWAYS_INLINE Lanes<T> load(const T* from) {
  return Lanes<T>::load(from);
}

// Asks for the cache line that holds an address, which need not be valid.
EIGEN_ALWAYS_INLINE void prefetch(const char* address) { packets::prefetch(address); }

template <class Integer>
constexpr Integer round_up(Integer count, int multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// The count, rounded up to whole vectors of T.
template <class T, class Integer>
constexpr Integer padded(Integer count) {
  return round_up(count, Lanes<T>::kCount);
}

// Calls body(N), where N is min(count, Most) as a compile-time constant, so that loops up to N unroll.
// A count below 1 counts as 1.
template <int Most, class Body>
EIGEN_ALWAYS_INLINE void with_constant(Index count, Body&& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

}  // namespace leapfit::simd
