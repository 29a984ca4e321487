export { copyBytes, fillBytes, isAllZero } from './bytes';
