// Self-contained pages. Whatever goes into an `html` template stays text, unless it came from `html` itself.
import { createHash } from 'node:crypto';

/** Markup that is safe to put into a page. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | readonly Content[];

function toMarkup(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (typeof content === 'object') return content.map(toMarkup).join('');
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template tag that escapes its values, for element content and quoted attributes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.reduce((markup, part, index) => markup + toMarkup(values[index - 1]) + part));
}

/** Data for the page's script. No text in it can end the element. */
export function jsonScript(data: unknown): Html {
  return new Html(`<script type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>`);
}

const RIGHT_TO_LEFT =
  /[\p{Bidi_Control}\u05be-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
/** Other isolates, and the ends of paragraphs. */
const ENDS_ISOLATE = /[\u2066-\u2069\u2029\p{Cc}]/gu;

/** Keeps a user's text from turning the words around it. Unlike `<bdi>`, this also works in a tooltip or a title. */
export function isolate(text: string): string {
  return RIGHT_TO_LEFT.test(text) ? `\u2068${text.replace(ENDS_ISOLATE, ' ')}\u2069` : text;
}

/** A table that scrolls sideways on a narrow screen. The first `textColumns` are aligned left. */
export function table(label: string, heading: Content[], rows: Content[][], textColumns = 0): Html {
  const align = (column: number): string => (column < textColumns ? 'text' : '');
  const cellsOf = (row: Content[]): Html[] =>
    row.map((cell, column) => html`<td class="${align(column)}">${cell}</td>`);
  return html`<div class="wide" tabindex="0" role="group" aria-label="${label}">
    <table>
      <tr>
        ${heading.map((cell, column) => html`<th class="${align(column)}">${cell}</th>`)}
      </tr>
      ${rows.map(
        (row) =>
          html`<tr>
            ${cellsOf(row)}
          </tr>`,
      )}
    </table>
  </div>`;
}

const BASE_STYLE = `
:root { color-scheme: light dark; --text: #1c2128; --muted: #59636e; --rule: #d8dee4; --paper: #fff; }
@media (prefers-color-scheme: dark) { :root { --text: #e6edf3; --muted: #9aa4af; --rule: #343b44; --paper: #11151a; } }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif; }
body { color: var(--text); background: var(--paper); }
h1 { font-size: 1.5rem; margin-bottom: .25rem; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; }
th { color: var(--muted); font-weight: 600; } .text { text-align: left; }
.muted { color: var(--muted); } .wide { overflow-x: auto; } td, th { white-space: nowrap; }
`;

/** A whole page that loads nothing. `style` and `script` are the program's own, and no other script may run. */
export function page(title: string, style: string, body: Html, script = ''): string {
  const allowed = script && `; script-src 'sha256-${createHash('sha256').update(script).digest('base64')}'`;
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta
        http-equiv="Content-Security-Policy"
        content="default-src 'none'; style-src 'unsafe-inline'; img-src data:${allowed}"
      />
      <title>${title}</title>
      <style>
        ${new Html(BASE_STYLE + style)}
      </style>
      ${body}${new Html(script && `<script>${script}</script>`)}
    </html> `.markup;
}
