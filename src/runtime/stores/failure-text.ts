// A store's error crosses threads as text: the name, code and message of it and of each of its causes.
import { FAILURE_TEXT_LENGTH } from '../../../assembly/base/abi.js';

interface Failure extends Error {
  code?: string;
}

const MAX_CAUSES = 4;

export function describeFailure(error: unknown): string {
  const parts = [];
  do {
    const { name = 'Error', message = error, code, cause } = Object(error) as Partial<Failure>;
    parts.push(...[name, code ?? '', message].map((part) => String(part).replaceAll('\0', ' ')));
    error = cause;
  } while (error !== undefined && parts.length <= 3 * MAX_CAUSES);
  return parts.join('\0').slice(0, FAILURE_TEXT_LENGTH);
}

export function parseFailure(text: string): Failure {
  const [name, code, message, ...causes] = text.split('\0');
  const error = new Error(message, causes.length ? { cause: parseFailure(causes.join('\0')) } : {});
  return Object.assign(error, { name }, code && { code });
}
