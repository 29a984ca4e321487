// The sliders and menus. Their values are kept in the address, so a reload, Back or a link gives the same page.
import { MiB } from 'resheap';

export const $ = (id) => document.getElementById(id);

/** In terrains. A run keeps a second grid between steps, and works in scratch memory. */
const [LEAST_BUDGET, FIRST_BUDGET, MOST_BUDGET] = [1 / 16, 1 / 2, 3];

/** `onRestart` is called when a setting changes that needs a new device. */
export function connectSettings(onRestart) {
  const controls = ['size', 'policy', 'budget', 'angle'].map($);
  const [size, policy, budget, angle] = controls;
  const terrainMiB = () => (size.value ** 2 * 4) / MiB;
  const fitBudget = () => Object.assign(budget, { min: LEAST_BUDGET * terrainMiB(), max: MOST_BUDGET * terrainMiB() });
  const showValues = () => {
    budget.ariaValueText = $('budget-text').value = `${budget.value} MiB`;
    angle.ariaValueText = $('angle-text').value = `${angle.value}°`;
  };

  const query = new URLSearchParams(location.search);
  for (const menu of [size, policy])
    if ([...menu.options].some(({ value }) => value === query.get(menu.id))) menu.value = query.get(menu.id);
  fitBudget().value = Number(query.get('budget')) || FIRST_BUDGET * terrainMiB();
  angle.value = Number(query.get('angle')) || angle.defaultValue;
  showValues();

  for (const control of controls) {
    control.oninput = showValues;
    control.onchange = () => {
      fitBudget();
      showValues();
      history.replaceState(null, '', `?${new URLSearchParams(controls.map(({ id, value }) => [id, value]))}`);
      if (control === size || control === policy) onRestart();
    };
  }

  return {
    get width() {
      return Number(size.value);
    },
    get policy() {
      return policy.value;
    },
    get budget() {
      return budget.valueAsNumber * MiB;
    },
    get maxMemory() {
      return budget.max * MiB;
    },
    get talus() {
      return Math.tan((angle.valueAsNumber * Math.PI) / 180);
    },
  };
}
