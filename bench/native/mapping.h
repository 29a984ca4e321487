// What the drivers on large arrays share. A path of - means RAM.
#pragma once
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <string>
#include "timing.h"

inline float* mapFloats(const std::string& path, size_t bytes, bool isNew) {
  const bool isFile = path != "-";
  const int file = isFile ? open(path.c_str(), isNew ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, 0600) : -1;
  require(!isFile || (file >= 0 && (!isNew || !(unlink(path.c_str()) || ftruncate(file, bytes)))), "opening the file");
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, isFile ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
  require(start != MAP_FAILED, "mmap");
  return static_cast<float*>(start);
}

template <class Work> static double nsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}
