/** What a connection tells of the calls on its thread. */
export interface Observer {
  /** A traced read of write-combined memory is about to be made. */
  onUncachedRead(resource: object, offset: number): void;
}
