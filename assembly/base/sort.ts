// A merge sort of linked lists, in place. `T` has a `sortKey`, and a `sortLink` that is the next pointer or 0.

/** Returns the new head of a list that is not empty. */
export function sortList<T>(list: usize): usize {
  if (!linkOf<T>(list)) return list;
  let middle = list;
  for (let ahead = linkOf<T>(list); ahead && linkOf<T>(ahead); ahead = linkOf<T>(linkOf<T>(ahead)))
    middle = linkOf<T>(middle);
  const secondHalf = linkOf<T>(middle);
  changetype<T>(middle).sortLink = 0;
  return merge<T>(sortList<T>(list), sortList<T>(secondHalf));
}

@inline
function linkOf<T>(item: usize): usize {
  return changetype<T>(item).sortLink;
}

function merge<T>(left: usize, right: usize): usize {
  let first: usize = 0;
  let last: usize = 0;
  while (left && right) {
    const takesLeft = changetype<T>(left).sortKey < changetype<T>(right).sortKey;
    const taken = takesLeft ? left : right;
    if (takesLeft) left = linkOf<T>(left);
    else right = linkOf<T>(right);
    if (last) changetype<T>(last).sortLink = taken;
    else first = taken;
    last = taken;
  }
  changetype<T>(last).sortLink = left | right;
  return first;
}
