import * as scenarios from './scenarios.js';

onmessage = async ({ data: [name, ...args] }) => {
  try {
    postMessage({ value: await scenarios[name](...args) });
  } catch (error) {
    postMessage({ failure: `${error.code}: ${error.message}` });
  }
};
