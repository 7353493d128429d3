// With this variable, every Python process prints the stacks of its threads when it gets SIGABRT. The handler is in C,
// so that also works while native code holds the interpreter's lock.
export const PYTHON_STACK_DEFAULTS = { PYTHONFAULTHANDLER: '1' };

const DUMP_START = 'Fatal Python error: Aborted';
const THREAD = /^(?:Current thread|Thread) 0x.*\n((?: {2}(?:File .*|<no Python frame>|\.\.\.)\n)+)/gm;
const HOST_FRAME = /[\\/](tunelet_host[\\/]\w+|python[\\/]host)\.py"/;
const LIBRARY = /"[^"]*\/(?:(?:site|dist)-packages|lib\/python[\d.]+)\//;
/** The innermost frames that are kept, and how many of the user's own are kept beyond them. */
const FRAMES = { main: 10, other: 4, own: 4 };

function shorten(frames: string, innermost: number): string {
  const lines = frames
    .trimEnd()
    .split('\n')
    .filter((line) => !HOST_FRAME.test(line));
  const outer = lines.slice(innermost);
  const own = outer.filter((line) => !LIBRARY.test(line)).slice(0, FRAMES.own);
  const kept = [...lines.slice(0, innermost), ...(own.length < outer.length ? ['  ...'] : []), ...own];
  return kept.map((line) => line.replace(LIBRARY, '"')).join('\n');
}

/** The distinct stacks in what a tree of processes printed, children first, when it was aborted. */
export function pythonStacks(printed: string): string {
  const processes = printed
    .split(DUMP_START)
    .slice(1)
    .reverse()
    // Python lists its main thread last.
    .map((dump) => Array.from(dump.matchAll(THREAD), ([, frames = '']) => frames).reverse());
  const [[main, ...threads] = [], ...others] = processes.filter((stacks) => stacks.length > 0);
  if (main === undefined) return '';
  const titled = (title: string, stacks: string[]): string[] =>
    [...new Set(stacks.map((frames) => shorten(frames, FRAMES.other)))].map((frames) => `${title}:\n${frames}`);
  return [
    `Stack of the main thread, most recent call first:\n${shorten(main, FRAMES.main)}`,
    ...titled(
      'Another process',
      others.map(([frames = '']) => frames),
    ),
    ...titled('Another thread', threads),
  ].join('\n');
}

/** Python prints the same when it crashes. Most of that would only push the cause out of a message. */
export function withShortDumps(printed: string): string {
  if (!printed.includes('Fatal Python error: ')) return printed;
  return printed
    .replace(/^Extension modules: .*$/gm, '')
    .replace(THREAD, (thread, frames) => (thread.startsWith('Current') ? `${shorten(frames, FRAMES.other)}\n` : ''))
    .replace(/\n{2,}/g, '\n');
}
