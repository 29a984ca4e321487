export { copyBox, copyBoxIn } from './box';
export { copyBytes, fillBytes, isAllZero } from './bytes';
export { copyRows } from './rows';
export { Surface } from './surface';
