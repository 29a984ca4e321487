export { measure } from '../support/formula-cases.js';
