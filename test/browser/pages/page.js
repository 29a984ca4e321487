import * as scenarios from './scenarios.js';

globalThis.scenarios = scenarios;
