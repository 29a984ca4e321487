// Runs VulkanMemoryAllocator's virtual block on a workload of doubles from stdin. bench/support/workloads.js makes them.
// vma churn BLOCK_SIZE LIVE [locked]    (slot, size, alignment)...   prints ns per free + allocate
// vma replay BLOCK_SIZE used|end        (slot, size, alignment)...   frees the slot, then fills it unless size is 0;
//                                       prints the bytes in use at the first failure, or the highest end (-1 on failure)
#include <mutex>
#include <string>
#include <thread>
#include <vector>
#include "timing.h"
#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 0
#if __has_include(<vma/vk_mem_alloc.h>)
#include <vma/vk_mem_alloc.h>
#else
#include <vk_mem_alloc.h>
#endif

struct Step { double slot, size, alignment; };

static VmaVirtualBlock block;
static std::vector<Step> steps;
static std::vector<VmaVirtualAllocation> slots;

static bool allocate(const Step& step, size_t slot, VkDeviceSize* offset = nullptr) {
  const VmaVirtualAllocationCreateInfo request = {VkDeviceSize(step.size), VkDeviceSize(step.alignment)};
  return vmaVirtualAllocate(block, &request, &slots[slot], offset) == VK_SUCCESS;
}

struct NoMutex {
  void lock() {}
  void unlock() {}
};

template <class Mutex> static void churn(size_t live) {
  Mutex mutex;
  slots.resize(live);
  for (size_t slot = 0; slot < live; slot++) require(allocate(steps[slot % steps.size()], slot), "the first fill");
  size_t next = 0;
  printTime([&] {
    const Step& step = steps[next];
    if (++next == steps.size()) next = 0;
    {
      std::lock_guard<Mutex> guard(mutex);
      vmaVirtualFree(block, slots[size_t(step.slot)]);
    }
    std::lock_guard<Mutex> guard(mutex);
    require(allocate(step, size_t(step.slot)), "allocate");
  }, live);
}

static void replay(bool printUsed) {
  double end = 0;
  for (const Step& step : steps) {
    const size_t slot = step.slot;
    if (slot >= slots.size()) slots.resize(slot + 1);
    vmaVirtualFree(block, slots[slot]);
    slots[slot] = VK_NULL_HANDLE;
    if (!step.size) continue;
    VkDeviceSize offset;
    if (!allocate(step, slot, &offset)) {
      end = -1;
      break;
    }
    end = std::max(end, offset + step.size);
  }
  require(!printUsed || end < 0, "the workload fills the block");
  VmaStatistics statistics;
  vmaGetVirtualBlockStatistics(block, &statistics);
  std::printf("%f\n", printUsed ? double(statistics.allocationBytes) : end);
}

int main(int count, char** arguments) {
  require(count >= 4, "a mode, a block size and a parameter");
  for (Step step; std::fread(&step, sizeof step, 1, stdin);) steps.push_back(step);
  const VmaVirtualBlockCreateInfo description = {std::stoull(arguments[2])};
  require(vmaCreateVirtualBlock(&description, &block) == VK_SUCCESS, "vmaCreateVirtualBlock");
  // glibc's mutex skips its atomics until the process has had a second thread.
  std::thread([] {}).join();

  if (std::string(arguments[1]) == "replay") replay(std::string(arguments[3]) == "used");
  else if (count > 4) churn<std::mutex>(std::stoull(arguments[3]));
  else churn<NoMutex>(std::stoull(arguments[3]));
}
