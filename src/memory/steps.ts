// Work that is written once, as a generator, for a blocking call and for its async twin.

/** It yields what each call that may wait has returned, and is given that back once it has settled. */
export type Steps<Result = void, Settled = unknown> = Generator<Settled | Promise<Settled>, Result, Settled>;

/** For steps that yield no promise. */
export function runBlocking<Result, Settled>(steps: Steps<Result, Settled>): Result {
  let next = steps.next();
  while (!next.done) next = steps.next(next.value as Settled);
  return next.value;
}

/** A rejection is thrown at the `yield`. Only a promise ends the turn. */
export async function runAsync<Result, Settled>(steps: Steps<Result, Settled>): Promise<Result> {
  let next = steps.next();
  while (!next.done) {
    let settled: Settled;
    try {
      settled = next.value instanceof Promise ? await next.value : next.value;
    } catch (error) {
      next = steps.throw(error);
      continue;
    }
    next = steps.next(settled);
  }
  return next.value;
}
