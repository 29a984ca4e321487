import { Policy } from '../policy';

export function isValid(policy: usize): bool {
  return changetype<Policy>(policy).validate();
}
