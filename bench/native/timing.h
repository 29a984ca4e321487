// What every native driver shares. Like `timed` in bench/support/measure.js, it times whole loops, for about as long.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int CANNOT_START = 77;

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

// Makes the compiler assume that memory was read, so that it keeps every store.
inline void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

// Prints ns per call of `operation`, from the first batch that takes 40 ms. The shorter ones before it are the warm-up.
template <class Operation> void printTime(Operation operation, long warmUps = 0) {
  constexpr double SAMPLE_NS = 40e6;
  for (long i = 0; i <= warmUps; i++) operation();
  for (long count = 1;;) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < count; i++) operation();
    const double ns = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
    if (ns >= SAMPLE_NS) return void(std::printf("%f\n", ns / count));
    count = long(count * std::min(4.0, SAMPLE_NS * 1.25 / ns)) + 1;
  }
}
