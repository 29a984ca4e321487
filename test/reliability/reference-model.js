// What a device should do, in plain arrays and counters: no pages, no frames, no store.
const PAGE = 65536;

export class ReferenceModel {
  /** Each `{ object, bytes, residency, maps, leases, isReleased }`: a heap or a committed resource. */
  memories = new Set();
  /** Each `{ object, memory, bytes, maps, view }`: a live buffer. */
  buffers = [];

  constructor(budget, wall) {
    this.highestBudget = budget;
    this.wall = wall;
  }

  addMemory(object, isResident) {
    const memory = {
      object,
      bytes: new Uint8Array(object.size),
      residency: Number(isResident),
      maps: 0,
      leases: 0,
      isReleased: false,
    };
    this.memories.add(memory);
    return memory;
  }

  addBuffer(object, memory, offset = 0) {
    this.buffers.push({ object, memory, offset, bytes: memory.bytes.subarray(offset, offset + object.size), maps: 0 });
  }

  destroyBuffer(buffer) {
    this.buffers.splice(this.buffers.indexOf(buffer), 1);
    buffer.memory.maps -= buffer.maps;
    if (buffer.object === buffer.memory.object) buffer.memory.isReleased = true;
    this.retire(buffer.memory);
  }

  /** A released heap lives on for its placed resources, and after that only for its leases. */
  retire(memory) {
    if (!memory.isReleased || this.buffers.some((buffer) => buffer.memory === memory)) return;
    memory.residency = 0;
    if (!memory.leases) this.memories.delete(memory);
  }

  /** The usage if these memories were wanted too. */
  usageWith(memories = []) {
    const wanted = [...new Set([...this.memories, ...memories])].filter(
      (memory) => memory.residency || memory.maps || memory.leases || memories.includes(memory),
    );
    return wanted.reduce((sum, { bytes }) => sum + Math.ceil(bytes.length / PAGE) * PAGE, 0);
  }

  fitsWall(memories) {
    return this.usageWith(memories) <= this.wall;
  }

  canLease(memories) {
    return this.usageWith(memories) <= Math.max(this.highestBudget, this.usageWith());
  }

  get hasPins() {
    return [...this.memories].some(({ maps, leases }) => maps || leases);
  }
}
