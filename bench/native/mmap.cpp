// mmap read|write PATH BYTES THREADS               one float of each cache line of a file; prints ns for the pass
// mmap heat PATH|- ROWS COLUMNS STEPS THREADS      5-point heat on two float grids, in a new file or (-) in RAM;
//                                                  prints ns per cell update
#include "mapping.h"

static double sweep(float* data, size_t length, bool writes, int threads) {
  double sum = 0;
  const double ns = nsOf([&] {
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
    for (size_t i = 0; i < length; i += 16) sum += writes ? data[i] += 1 : data[i];
  });
  // Untimed, so that the next measurement does not pay for these writes.
  require(!msync(data, length * sizeof(float), MS_SYNC), "msync");
  require(sum == double(data[0]) * (length / 16), "every line had the same value");
  return ns;
}

static double heat(float* now, size_t rows, size_t columns, size_t steps, int threads) {
  float* next = now + rows * columns;
#pragma omp parallel for num_threads(threads)
  for (size_t i = 0; i < rows * columns; i++) now[i] = next[i] = i % 251;
  const double ns = nsOf([&] {
    for (size_t step = 0; step < steps; step++, std::swap(now, next)) {
#pragma omp parallel for num_threads(threads)
      for (size_t y = 0; y < rows; y++) {
        const float* __restrict row = now + y * columns;
        const float* __restrict up = y ? row - columns : row;
        const float* __restrict down = y + 1 < rows ? row + columns : row;
        float* __restrict out = next + y * columns;
        const auto update = [&](size_t x, float left, float right) {
          out[x] = row[x] + 0.1f * (left + right + up[x] + down[x] - 4 * row[x]);
        };
        update(0, row[0], row[1]);
        for (size_t x = 1; x + 1 < columns; x++) update(x, row[x - 1], row[x + 1]);
        update(columns - 1, row[columns - 2], row[columns - 1]);
      }
    }
  });
  require(now[0] > 0 && now[0] < 251, "heat reached the corner");
  return ns / (double(rows) * columns * steps);
}

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  require(count == (mode == "heat" ? 7 : 5), "the arguments of the mode");
  const auto number = [&](int index) -> size_t { return std::stoull(arguments[index]); };
  const int threads = number(count - 1);
  const double ns = mode == "heat"
    ? heat(mapFloats(arguments[2], 8 * number(3) * number(4), true), number(3), number(4), number(5), threads)
    : sweep(mapFloats(arguments[2], number(3), false), number(3) / 4, mode == "write", threads);
  std::printf("%f\n", ns);
}
