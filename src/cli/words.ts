// Numbers as the commands write them, on a terminal or a page.

export const formatCount = (count: number): string => count.toLocaleString('en-US');

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
