// A table that can be searched and sorted. All its rows are in the page as data, and one screenful of them as elements.
import { type Html, html, jsonScript } from '../html.js';

const PAGE_ROWS = 25;

export interface Column<T> {
  title: string;
  valueOf(item: T): string | number;
  /** Written after each number. */
  unit?: string;
}

/** A text column's values are positions in its `texts`, which are in order: so the page only ever sorts numbers. */
interface PackedColumn {
  values: number[];
  texts?: string[];
  unit?: string;
}

interface Packed {
  columns: PackedColumn[];
  pageRows: number;
}

export const LIST_STYLE = `
.list form { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem; margin-bottom: .5rem; }
.list form[hidden] { display: none; } .list output { flex: 1 1 8rem; text-align: right; color: var(--muted); }
.list input { flex: 1 1 16rem; min-width: 0; font: inherit; font-size: 16px; padding: .35rem .5rem; }
.list button { font: inherit; padding: .35rem .7rem; cursor: pointer; } [aria-disabled=true] { opacity: .5; }
.list th button { border: 0; background: none; color: inherit; padding: .35rem 0; }
[aria-sort] { color: var(--text); } [aria-sort=ascending] button::after { content: ' ↑' / ''; }
[aria-sort=descending] button::after { content: ' ↓' / ''; }
@media (max-width: 44rem) {
  .list tr { display: flex; flex-wrap: wrap; gap: 0 .9rem; padding: .35rem 0; border-bottom: 1px solid var(--rule); }
  .list th, .list td.text, .list td { border: 0; padding: 0; min-width: 0; } .list td:empty { display: none; }
  .list td { font-size: 13px; } .list td:first-child { flex-basis: 100%; font-size: 15px; font-weight: 600; }
  .list td:not(.text)::before { content: attr(data-title) ' '; color: var(--muted); }
}
`;

/** A number below 0 stands for none. It also runs in the page. */
function cellText({ values, texts, unit = '' }: PackedColumn, row: number): string {
  const value = values[row];
  return texts ? texts[value] : value < 0 ? '' : value.toLocaleString('en-US') + unit;
}

/** Runs in the page, so it may refer to nothing outside itself. */
function animate(list: Element, textOf: typeof cellText): void {
  const { columns, pageRows } = JSON.parse(list.querySelector('script')!.textContent) as Packed;
  const [form, body] = [list.querySelector('form')!, list.querySelector('tbody')!];
  const [search, status] = [form.querySelector('input')!, form.querySelector('output')!];
  const [previous, next] = form.querySelectorAll('button');
  const headings = [...list.querySelectorAll('th')];
  const model = body.rows[0];
  const searched = columns.flatMap(({ values, texts }) =>
    texts ? [{ values, texts: texts.map((text) => text.toLowerCase()) }] : [],
  );
  const order = columns[0].values.map((_, row) => row);
  let found = order,
    first = 0;

  function show(from: number): void {
    first = from;
    const rows = found.slice(first, first + pageRows).map((row) => {
      const element = model.cloneNode(true) as HTMLTableRowElement;
      columns.forEach((column, index) => (element.cells[index].textContent = textOf(column, row)));
      return element;
    });
    body.replaceChildren(...rows);
    const [begin, end, all] = [first + 1, first + rows.length, found.length].map((n) => n.toLocaleString('en-US'));
    status.textContent = found.length ? `${begin} to ${end} of ${all}` : 'Nothing matches';
    // A disabled button would drop the focus.
    previous.setAttribute('aria-disabled', String(first === 0));
    next.setAttribute('aria-disabled', String(first + pageRows >= found.length));
  }

  function filter(): void {
    found = order;
    for (const word of search.value.toLowerCase().split(/\s+/).filter(Boolean)) {
      const hits = searched.map(({ texts }) => texts.map((text) => text.includes(word)));
      found = found.filter((row) => searched.some(({ values }, index) => hits[index][values[row]]));
    }
    show(0);
  }

  headings.forEach((heading, index) => {
    heading.onclick = () => {
      const { values, texts } = columns[index];
      const was = heading.getAttribute('aria-sort');
      const sign = (was ? was === 'descending' : texts) ? 1 : -1;
      for (const other of headings) other.removeAttribute('aria-sort');
      heading.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      order.sort((a, b) => sign * (values[a] - values[b]));
      filter();
    };
  });
  search.oninput = filter;
  previous.onclick = () => show(Math.max(0, first - pageRows));
  next.onclick = () => show(first + pageRows < found.length ? first + pageRows : first);
  form.onsubmit = (event) => event.preventDefault();
  form.hidden = false;
  filter();
}

export const LIST_SCRIPT = `for (const list of document.querySelectorAll('.list')) (${animate})(list, ${cellText});`;

export const byText = new Intl.Collator('en', { numeric: true }).compare;

function pack<T>({ valueOf, unit }: Column<T>, items: readonly T[]): PackedColumn {
  const values = items.map(valueOf);
  if (typeof values[0] === 'number') return { values: values as number[], unit };
  const texts = [...new Set(values as string[])].sort(byText);
  const positions = new Map(texts.map((text, position) => [text, position]));
  return { values: values.map((text) => positions.get(text as string)!), texts };
}

/**
 * `items` are in descending order of the column `sortedBy`. A column with nothing to show is left out. Where scripts do
 * not run, the first rows still show.
 */
export function listOf<T>(noun: string, items: readonly T[], all: Column<T>[], sortedBy: string): Html {
  const shown = all.filter(({ valueOf }) => items.some((item) => valueOf(item) !== '' && valueOf(item) !== -1));
  const columns = shown.map((column) => pack(column, items));
  const align = (index: number): string => (columns[index].texts ? 'text' : '');
  const headings = shown.map(
    ({ title }, index) =>
      html`<th class="${align(index)}" ${title === sortedBy ? html`aria-sort="descending"` : ''}>
        <button type="button">${title}</button>
      </th>`,
  );
  const cellsOf = (row: number): Html[] =>
    shown.map(
      ({ title }, index) =>
        html`<td class="${align(index)}" data-title="${title}">${cellText(columns[index], row)}</td>`,
    );
  return html`<section class="list" id="${noun}">
    <form hidden>
      <input type="search" aria-label="Search ${noun}" placeholder="Search ${noun}" autocapitalize="off" />
      <output></output><button type="button">Previous</button><button type="button">Next</button>
    </form>
    <table aria-label="${noun}">
      <thead>
        <tr>
          ${headings}
        </tr>
      </thead>
      <tbody>
        ${items.slice(0, PAGE_ROWS).map(
          (_, row) =>
            html`<tr>
              ${cellsOf(row)}
            </tr>`,
        )}
      </tbody>
    </table>
    ${jsonScript({ columns, pageRows: PAGE_ROWS } satisfies Packed)}
  </section>`;
}
