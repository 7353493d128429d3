export function tableLine(row: string[], widths: number[]): string {
  return row
    .map((cell, i) => cell.padEnd(widths[i] ?? 0))
    .join('  ')
    .trimEnd();
}

/** Columns as kubectl prints them. */
export function tableText(head: string[], rows: string[][]): string {
  const widths = head.map((title, i) =>
    rows.reduce((width, row) => Math.max(width, row[i]?.length ?? 0), title.length),
  );
  return [head, ...rows].map((row) => tableLine(row, widths)).join('\n');
}
