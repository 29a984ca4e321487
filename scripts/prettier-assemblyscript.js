// Lets Prettier read decorators on free functions, which are AssemblyScript's own syntax: they pass through as
// comments.
import { printers as estree } from 'prettier/plugins/estree';
import { parsers as typescript } from 'prettier/plugins/typescript';

const MARK = '//\u2063';

export const parsers = {
  assemblyscript: {
    ...typescript.typescript,
    astFormat: 'assemblyscript',
    preprocess: (text) => text.replace(/^@(inline|lazy|unsafe|external\(.*\))$/gm, `${MARK}$&`),
  },
};

export const printers = {
  assemblyscript: {
    ...estree.estree,
    printComment(path, options) {
      const printed = estree.estree.printComment(path, options);
      return typeof printed === 'string' ? printed.replace(MARK, '') : printed;
    },
  },
};
