// Stands in for node:assert, as far as the shared timing loops use it.
export default function assert(condition, message = 'a check failed') {
  if (!condition) throw new Error(message);
}

assert.notEqual = (actual, unwanted, message) => assert(actual !== unwanted, message);
