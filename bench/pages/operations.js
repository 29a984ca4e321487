import { operationTimer } from '../support/operations.js';

const timer = operationTimer(10);
globalThis.measure = async (name) => (await timer).measure(name);
globalThis.onmessage = ({ data }) => globalThis.measure(data).then(postMessage, (error) => postMessage(String(error)));
