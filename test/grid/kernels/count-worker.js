import { serveKernel } from 'resheap/grid';
import count from './count.js';

serveKernel(count);
