import { serveKernel } from 'resheap/grid';
import { count } from './count';

serveKernel(count);
