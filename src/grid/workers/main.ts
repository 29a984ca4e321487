// The library's own worker, for formulas and for kernels that have a URL.
import { serve } from './serve.js';

serve();
