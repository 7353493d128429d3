/** One drawing of a progress bar. */
export interface Draw {
  /** The bar with its metrics. */
  text: string;
  /** What the script printed after it on the same line. */
  rest: string;
  description: string;
  /** How far it is, and its end if it shows one. */
  position: number;
  total: number | undefined;
  isKeras: boolean;
  /** It is named `Epochs`, or has that unit. */
  countsEpochs?: boolean;
}

const KERAS = /^\s*(\d+)\/(\d+|Unknown) (?:━|\[[=>.]|-? ?\d+s )/;
const GLYPHS = /%\s?\||[█━▏▎▍▌▋▊▉]|[[|][=#>*.\- ]{5,200}[\]|]|\[[^\]]{0,40}(?:\w\/s|s\/\w+)[,\]]/;
/** `Epoch 3/10` says which pass this is, not how far the pass is. */
const FRACTION = /(\d(?<![\d.]\d|[eE]poch:? {0,4}[[(=]?\d|EPOCH \d)\d*(?:\.\d+)?[kMG]?) ?\/ ?(\d+(?:\.\d+)?[kMG]?|\?)/;
const COUNT = /(?<![\d.])(\d+(?:\.\d+)?)(?:%|[a-z]{1,12} \[)/;
const OVER_EPOCHS = /^(?:[a-z]+ )?epochs?: +\d+%|epochs?\/s|s\/epoch/i;
const IN_AN_EPOCH = /epoch|batch/i;
const TQDM_STATISTICS = /\[(?:\d+:\d\d|[\d.? ]{1,12}\w+\/\w)/;
/** A bar comes early in its line. */
const HEAD = 400;
const SCALES: Record<string, number> = { k: 1e3, M: 1e6, G: 1e9 };

const amount = (text = ''): number => Number(text) || Number.parseFloat(text) * (SCALES[text.at(-1) ?? ''] ?? 1);

/** Where tqdm's closing bracket is. Its postfix may have brackets of its own. */
function endOfBar(line: string, head: string): number {
  const start = head.search(TQDM_STATISTICS);
  if (start < 0) return line.length;
  // Most draws end with their bracket, and have no other.
  if (line.indexOf(']', start) === line.length - 1) return line.length;
  for (let at = start, depth = 0; at < line.length; at++) {
    if (line[at] === '[') depth++;
    // A bar whose brackets hold no metrics may have them after the brackets.
    else if (line[at] === ']' && --depth === 0) return line[at + 1] === ' ' ? line.length : at + 1;
  }
  return line.length;
}

/** For a line that a carriage return begins or ends. Undefined if it does not look like a progress bar. */
export function readDraw(line: string): Draw | undefined {
  const head = line.slice(0, HEAD);
  const keras = KERAS.exec(head);
  if (keras) {
    const total = Number(keras[2]) || undefined;
    return { text: line, rest: '', description: '', position: Number(keras[1]), total, isKeras: true };
  }
  const glyphs = head.search(GLYPHS);
  const fraction = FRACTION.exec(head);
  const count = fraction ? null : COUNT.exec(head);
  const isHandMade = glyphs < 0 && fraction && IN_AN_EPOCH.test(head.slice(0, fraction.index));
  if (!isHandMade && (glyphs < 0 || !(fraction || count || TQDM_STATISTICS.test(head)))) return undefined;
  const end = endOfBar(line, head);
  const start = Math.min(glyphs < 0 ? HEAD : glyphs, (fraction ?? count)?.index ?? HEAD);
  return {
    text: line.slice(0, end),
    rest: line.slice(end),
    description: head.slice(0, start),
    position: amount((fraction ?? count)?.[1]) || 0,
    total: fraction ? amount(fraction[2]) || undefined : count?.[0].endsWith('%') ? 100 : undefined,
    isKeras: false,
    countsEpochs: head.includes('poch') && OVER_EPOCHS.test(head),
  };
}
