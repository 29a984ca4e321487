export { copyBytes, copyLine, copyShort, fillBytes, isAllZero } from './bytes';
export { copyRows } from './rows';
