// A machine vector of floats or doubles with ordinary operators, and the product that most bounds rest on.
#pragma once

#include "search/buffer.hpp"
#include "simd.hpp"

namespace leapfit::search {

template <class T>
struct Lanes {
  using Packet = typename Eigen::internal::packet_traits<T>::type;
  static constexpr int kCount = Eigen::internal::packet_traits<T>::size;
  Packet packet;

  Lanes() = default;
  Lanes(Packet value) : packet(value) {}
  Lanes(T value) : packet(Eigen::internal::pset1<Packet>(value)) {}

  friend Lanes operator+(Lanes a, Lanes b) { return Eigen::internal::padd(a.packet, b.packet); }
  friend Lanes operator-(Lanes a, Lanes b) { return Eigen::internal::psub(a.packet, b.packet); }
  friend Lanes operator*(Lanes a, Lanes b) { return Eigen::internal::pmul(a.packet, b.packet); }
  friend Lanes operator/(Lanes a, Lanes b) { return Eigen::internal::pdiv(a.packet, b.packet); }
  friend Lanes operator|(Lanes a, Lanes b) { return Eigen::internal::por(a.packet, b.packet); }
  friend Lanes operator&(Lanes a, Lanes b) { return Eigen::internal::pand(a.packet, b.packet); }
  friend Lanes operator<(Lanes a, Lanes b) {
    return Eigen::internal::pcmp_lt(a.packet, b.packet);
  }  // all bits
  void operator+=(Lanes other) { *this = *this + other; }
  void operator|=(Lanes other) { *this = *this | other; }

  friend Lanes min(Lanes a, Lanes b) { return Eigen::internal::pmin(a.packet, b.packet); }
  friend Lanes max(Lanes a, Lanes b) { return Eigen::internal::pmax(a.packet, b.packet); }
  friend Lanes abs(Lanes a) { return Eigen::internal::pabs(a.packet); }
  friend Lanes sqrt(Lanes a) { return Eigen::internal::psqrt(a.packet); }
  friend Lanes clamp_to_unit(Lanes a) { return min(max(a, T{0}), T{1}); }
  friend Lanes sign_bit(Lanes a) { return a & T{-0.0}; }
  friend Lanes add_product(Lanes a, Lanes b, Lanes c) {
    return Eigen::internal::pmadd(b.packet, c.packet, a.packet);
  }
  friend Lanes less_product(Lanes a, Lanes b, Lanes c) {
    return Eigen::internal::pnmadd(b.packet, c.packet, a.packet);
  }

  friend T sum(Lanes a) { return Eigen::internal::predux(a.packet); }
  friend T largest(Lanes a) { return Eigen::internal::predux_max(a.packet); }
  friend bool any(Lanes mask) { return Eigen::internal::predux_any(mask.packet); }
  friend bool any_sign_bit(Lanes a) { return any((sign_bit(a) | T{1}) < T{0}); }
};

using Doubles = Lanes<double>;
using Floats = Lanes<float>;

template <class T>
EIGEN_ALWAYS_INLINE Lanes<T> load(const T* from) {
  return Eigen::internal::ploadu<typename Lanes<T>::Packet>(from);
}

template <class T>
EIGEN_ALWAYS_INLINE void store(T* to, Lanes<T> value) {
  Eigen::internal::pstoreu(to, value.packet);
}

template <class T>
constexpr int padded(int count) {
  return simd::round_up(count, Lanes<T>::kCount);
}

// Covers `width` entries in strips of at most Most vectors: body(first entry, vectors as a constant).
template <class T, int Most, class Body>
EIGEN_ALWAYS_INLINE void for_each_strip(int width, const Body& body) {
  constexpr int kCount = Lanes<T>::kCount;
  for (int first = 0; first < width; first += Most * kCount) {
    simd::with_constant<Most>((width - first + kCount - 1) / kCount,
                              [&](auto vectors) { body(first, vectors); });
  }
}

// out = the sum of weight(i) times row i, for i < count. Rows and `out` are padded to whole vectors.
template <class T, class Weight>
void combine_rows(const T* rows, Index stride, int count, int width, const Weight& weight, T* out) {
  constexpr int kCount = Lanes<T>::kCount;
  for_each_strip<T, 6>(width, [&](int first, auto vectors) {
    Lanes<T> even[vectors], odd[vectors];  // two sums hide the latency of each addition
    for (int v = 0; v < vectors; ++v) even[v] = odd[v] = T{0};
    const auto add_row = [&](Lanes<T>* sums, int i) {
      const Lanes<T> times = weight(i);
      for (int v = 0; v < vectors; ++v) {
        sums[v] = add_product(sums[v], times, load(rows + i * stride + first + v * kCount));
      }
    };
    for (int i = 1; i < count; i += 2) add_row(even, i - 1), add_row(odd, i);
    if (count % 2) add_row(even, count - 1);
    for (int v = 0; v < vectors; ++v) store(out + first + v * kCount, even[v] + odd[v]);
  });
}

// The position of the largest of `count` values, which are padded with smaller ones.
inline int position_of_largest(const double* values, int count) {
  Doubles most = load(values);
  for (int i = Doubles::kCount; i < count; i += Doubles::kCount) most = max(most, load(values + i));
  const double top = largest(most);
  int at = 0;
  while (at + 1 < count && values[at] != top) ++at;
  return at;
}

}  // namespace leapfit::search
