// memcpy plain BYTES [SOURCE_OFFSET [TARGET_OFFSET]]        offsets are from a page boundary
// memcpy pitched ROW_BYTES ROWS SOURCE_PITCH TARGET_PITCH
// Prints ns per whole copy.
#include <cstring>
#include <string>
#include "timing.h"

static unsigned char* pages(size_t bytes) {
  auto* start = static_cast<unsigned char*>(std::aligned_alloc(4096, (bytes / 4096 + 1) * 4096));
  require(start, "aligned_alloc");
  std::memset(start, 0, bytes);
  return start;
}

int main(int count, char** arguments) {
  require(count >= 3, "a mode and a size");
  const auto number = [&](int index) -> size_t { return index < count ? std::stoull(arguments[index]) : 0; };
  const bool pitched = std::string(arguments[1]) == "pitched";
  const size_t rowBytes = number(2), rows = pitched ? number(3) : 1;
  const size_t sourcePitch = pitched ? number(4) : rowBytes, targetPitch = pitched ? number(5) : rowBytes;
  const size_t sourceOffset = pitched ? 0 : number(3), targetOffset = pitched ? 0 : number(4);
  require(sourcePitch >= rowBytes && targetPitch >= rowBytes, "pitches of at least a row");

  unsigned char* source = pages(rows * sourcePitch + sourceOffset) + sourceOffset;
  unsigned char* target = pages(rows * targetPitch + targetOffset) + targetOffset;
  for (size_t i = 0; i < rows * sourcePitch; i++) source[i] = i % 251 + 1;

  if (pitched) {
    printTime([=] {
      for (size_t row = 0; row < rows; row++) std::memcpy(target + row * targetPitch, source + row * sourcePitch, rowBytes);
      keep(target);
    });
  } else {
    printTime([=] { keep(std::memcpy(target, source, rowBytes)); });
  }
  for (size_t row = 0; row < rows; row++) {
    require(!std::memcmp(target + row * targetPitch, source + row * sourcePitch, rowBytes), "the bytes arrived");
  }
}
