// vkd3d map          Map + Unmap of an upload buffer
// vkd3d committed    create + destroy of a committed buffer
// vkd3d placed       create + destroy of a placed buffer
// vkd3d copy         record, execute and fence a copy between two buffers
// Every buffer is 64 KiB. Prints ns per operation.
#include <cstring>
#include <string>
#include "timing.h"
#define INITGUID
#define NOMINMAX
#define WIDL_EXPLICIT_AGGREGATE_RETURNS
#include <vkd3d_utils.h>

constexpr UINT64 SIZE = 65536;
constexpr D3D12_RESOURCE_DESC BUFFER = {
  D3D12_RESOURCE_DIMENSION_BUFFER, 0, SIZE, 1, 1, 1, DXGI_FORMAT_UNKNOWN, {1, 0},
  D3D12_TEXTURE_LAYOUT_ROW_MAJOR, D3D12_RESOURCE_FLAG_NONE,
};

#define CHECK(call) require(SUCCEEDED(call), #call)
#define OUT_OBJECT(type, pointer) IID_##type, reinterpret_cast<void**>(&pointer)

static ID3D12Device* device;

static ID3D12Resource* createCommitted(D3D12_HEAP_TYPE type, D3D12_RESOURCE_STATES state) {
  const D3D12_HEAP_PROPERTIES heap = {type};
  ID3D12Resource* buffer;
  CHECK(device->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &BUFFER, state, nullptr, OUT_OBJECT(ID3D12Resource, buffer)));
  return buffer;
}

static ID3D12Resource* createUpload() { return createCommitted(D3D12_HEAP_TYPE_UPLOAD, D3D12_RESOURCE_STATE_GENERIC_READ); }

static unsigned char* map(ID3D12Resource* buffer) {
  void* bytes;
  CHECK(buffer->Map(0, nullptr, &bytes));
  return static_cast<unsigned char*>(bytes);
}

static void timeMap() {
  ID3D12Resource* buffer = createUpload();
  printTime([&] {
    map(buffer)[0] = 1;
    buffer->Unmap(0, nullptr);
  });
  require(map(buffer)[0] == 1, "the byte arrived");
}

static void timePlaced() {
  const D3D12_HEAP_DESC description = {16 * SIZE, {D3D12_HEAP_TYPE_UPLOAD}, 0, D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS};
  ID3D12Heap* heap;
  CHECK(device->CreateHeap(&description, OUT_OBJECT(ID3D12Heap, heap)));
  printTime([&] {
    ID3D12Resource* buffer;
    CHECK(device->CreatePlacedResource(heap, 0, &BUFFER, D3D12_RESOURCE_STATE_GENERIC_READ, nullptr, OUT_OBJECT(ID3D12Resource, buffer)));
    buffer->Release();
  });
}

static void timeCopy() {
  constexpr auto DIRECT = D3D12_COMMAND_LIST_TYPE_DIRECT;
  const D3D12_COMMAND_QUEUE_DESC description = {DIRECT};
  ID3D12CommandQueue* queue;
  ID3D12CommandAllocator* allocator;
  ID3D12GraphicsCommandList* list;
  ID3D12Fence* fence;
  CHECK(device->CreateCommandQueue(&description, OUT_OBJECT(ID3D12CommandQueue, queue)));
  CHECK(device->CreateCommandAllocator(DIRECT, OUT_OBJECT(ID3D12CommandAllocator, allocator)));
  CHECK(device->CreateCommandList(0, DIRECT, allocator, nullptr, OUT_OBJECT(ID3D12GraphicsCommandList, list)));
  CHECK(device->CreateFence(0, D3D12_FENCE_FLAG_NONE, OUT_OBJECT(ID3D12Fence, fence)));
  CHECK(list->Close());
  ID3D12Resource* source = createUpload();
  ID3D12Resource* target = createCommitted(D3D12_HEAP_TYPE_READBACK, D3D12_RESOURCE_STATE_COPY_DEST);
  std::memset(map(source), 7, SIZE);
  source->Unmap(0, nullptr);

  const HANDLE event = vkd3d_create_event();
  UINT64 value = 0;
  printTime([&] {
    CHECK(allocator->Reset());
    CHECK(list->Reset(allocator, nullptr));
    list->CopyBufferRegion(target, 0, source, 0, SIZE);
    CHECK(list->Close());
    ID3D12CommandList* lists[] = {list};
    queue->ExecuteCommandLists(1, lists);
    CHECK(queue->Signal(fence, ++value));
    CHECK(fence->SetEventOnCompletion(value, event));
    vkd3d_wait_event(event, VKD3D_INFINITE);
  });
  require(!std::memcmp(map(target), map(source), SIZE), "the bytes arrived");
}

int main(int count, char** arguments) {
  if (FAILED(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_ID3D12Device, reinterpret_cast<void**>(&device)))) return CANNOT_START;
  const std::string mode = count > 1 ? arguments[1] : "";
  if (mode == "map") timeMap();
  else if (mode == "committed") printTime([] { createUpload()->Release(); });
  else if (mode == "placed") timePlaced();
  else if (mode == "copy") timeCopy();
  else require(false, "a known mode");
  // The device's threads still run, so static destructors must not.
  std::fflush(stdout);
  std::_Exit(0);
}
