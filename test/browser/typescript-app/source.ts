import { type Store, serveSource } from 'resheap';

serveSource(({ byte }: { byte: number }): Store => ({ read: (_, target) => target.fill(byte).length }));
