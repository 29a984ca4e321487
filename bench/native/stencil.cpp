// stencil heat2|heat3|wave3|species2 PATH|- PLANES ROWS COLUMNS STEPS THREADS
// The plain loops of bench/support/stencil-cases.js, on a new file or (-) in RAM. Prints ns per cell update.
#include <vector>
#include "mapping.h"

static long planes, rows, columns, cells;

static long reflect(long at, long size) { return at < 0 ? -1 - at : at < size ? at : 2 * size - 1 - at; }

// Distances from a cell to its neighbours: index R + k is k cells along.
template <int R> struct Around {
  long z[2 * R + 1], y[2 * R + 1];
  long x, row;
  bool isNearEdge;
  float pairs(const float* u, int k, bool hasPlanes) const {
    const long i = row + x;
    const float across = isNearEdge ? u[row + reflect(x - k, columns)] + u[row + reflect(x + k, columns)] : u[i - k] + u[i + k];
    const float flat = (u[i + y[R - k]] + u[i + y[R + k]]) + across;
    return hasPlanes ? flat + (u[i + z[R - k]] + u[i + z[R + k]]) : flat;
  }
};

template <int R, class Update> static void sweep(int threads, Update update) {
#pragma omp parallel for num_threads(threads) firstprivate(update)
  for (long line = 0; line < planes * rows; line++) {
    const long z = line / rows, y = line % rows, width = columns, row = line * width;
    Around<R> around{{}, {}, 0, row, false};
    for (int k = -R; k <= R; k++) {
      around.z[R + k] = (reflect(z + k, planes) - z) * rows * width;
      around.y[R + k] = (reflect(y + k, rows) - y) * width;
    }
    const auto at = [&](long x, bool isNearEdge) {
      Around<R> cell = around;
      cell.x = x;
      cell.isNearEdge = isNearEdge;
      update(cell, row + x);
    };
    for (long x = 0; x < R; x++) at(x, true), at(width - 1 - x, true);
#pragma GCC ivdep
    for (long x = R; x < width - R; x++) at(x, false);
  }
}

static void step(const std::string& name, float* now, float* next, const float* speed, int threads) {
  const long n = cells;
  if (name == "heat2")
    sweep<1>(threads, [=](auto& at, long i) { next[i] = now[i] + 0.1f * (at.pairs(now, 1, false) - 4 * now[i]); });
  if (name == "heat3")
    sweep<1>(threads, [=](auto& at, long i) { next[i] = now[i] + 0.1f * (at.pairs(now, 1, true) - 6 * now[i]); });
  // The new values replace the old ones in place, as anyone would write it in C.
  if (name == "wave3")
    sweep<4>(threads, [=](auto& at, long i) {
      const float curvature = 1.6f * at.pairs(now, 1, true) - 0.2f * at.pairs(now, 2, true) +
                              0.0254f * at.pairs(now, 3, true) - 0.00179f * at.pairs(now, 4, true) - 8.5417f * now[i];
      next[i] = 2 * now[i] - next[i] + speed[i] * curvature;
    });
  if (name == "species2")
    sweep<1>(threads, [=](auto& at, long i) {
      const float *a = now, *b = now + n, *c = now + 2 * n;
      next[i] = a[i] + 0.1f * (at.pairs(a, 1, false) - 4 * a[i] + a[i] * (b[i] - c[i]));
      next[n + i] = b[i] + 0.1f * (at.pairs(b, 1, false) - 4 * b[i] + b[i] * (c[i] - a[i]));
      next[2 * n + i] = c[i] + 0.1f * (at.pairs(c, 1, false) - 4 * c[i] + c[i] * (a[i] - b[i]));
    });
}

int main(int count, char** arguments) {
  require(count == 8, "seven arguments");
  const std::string name = arguments[1];
  planes = std::stol(arguments[3]), rows = std::stol(arguments[4]), columns = std::stol(arguments[5]);
  cells = planes * rows * columns;
  const int steps = std::stoi(arguments[6]), threads = std::stoi(arguments[7]);
  const long side = (name == "species2" ? 3 : 1) * cells, length = 2 * side + (name == "wave3" ? cells : 0);
  float* const all = mapFloats(arguments[2], 4 * length, true);
#pragma omp parallel for num_threads(threads)
  for (long i = 0; i < length; i++) all[i] = 0.05f + i % 251 / 5000.0f;
  float *now = all, *next = all + side;
  const float first = now[0];
  const double ns = nsOf([&] {
    for (int done = 0; done < steps; done++, std::swap(now, next)) step(name, now, next, all + 2 * side, threads);
  });
  require(now[0] != first && now[0] > -100 && now[0] < 100, "the corner changed, and stayed finite");
  std::printf("%f\n", ns / (double(cells) * steps));
}
