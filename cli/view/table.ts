import Table from 'cli-table3';

const NO_LINES = Object.fromEntries(
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid'
    .split(' ')
    .map((part) => [part, '']),
);

/** Columns as kubectl prints them. */
export function tableText(head: string[], rows: string[][]): string {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const table = new Table({ head, chars: { ...NO_LINES, middle: '  ' }, style });
  table.push(...rows);
  return table.toString().replace(/ +$/gm, '');
}
