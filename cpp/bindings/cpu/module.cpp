// Tells which x86-64 levels the CPU and the operating system support. Built for the baseline.
#include <pybind11/pybind11.h>

#if defined(_M_X64)
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

namespace {

#if defined(_M_X64) || defined(__x86_64__)
enum Register { kEbx = 1, kEcx = 2 };

bool has(unsigned leaf, Register where, unsigned bits) {
  unsigned values[4] = {};
#if defined(_M_X64)
  __cpuidex(reinterpret_cast<int*>(values), leaf, 0);
#else
  __get_cpuid_count(leaf, 0, &values[0], &values[1], &values[2], &values[3]);
#endif
  return (values[where] & bits) == bits;
}

bool system_saves(unsigned registers) {
#if defined(_M_X64)
  const auto enabled = _xgetbv(0);
#else
  unsigned enabled, high;
  __asm__ volatile("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
#endif
  return (enabled & registers) == registers;
}

int levels_above_baseline() {
  constexpr unsigned kFmaMovbeOsxsaveAvxF16c = 1u << 12 | 1u << 22 | 1u << 27 | 1u << 28 | 1u << 29;
  constexpr unsigned kBmiAvx2Bmi2 = 1u << 3 | 1u << 5 | 1u << 8, kLzcnt = 1u << 5;
  constexpr unsigned kAvx512FDqCdBwVl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
  constexpr unsigned kYmm = 0x06, kZmm = 0xe6;
  const bool v3 = has(1, kEcx, kFmaMovbeOsxsaveAvxF16c) && has(7, kEbx, kBmiAvx2Bmi2) &&
                  has(0x80000001, kEcx, kLzcnt) && system_saves(kYmm);
  return v3 + (v3 && has(7, kEbx, kAvx512FDqCdBwVl) && system_saves(kZmm));
}
#else
int levels_above_baseline() { return 0; }
#endif

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("levels_above_baseline", &levels_above_baseline); }
