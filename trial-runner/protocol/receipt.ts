import { createHash } from 'node:crypto';

// An exec can lose the end of its output when its process exits before a slow reader has it all, even while it reports
// success. So `pack` follows its archive with a receipt on standard error, and stays until standard input is closed.

const LINE = /^packed (\d+) bytes, sha256 ([0-9a-f]{64})\n/m;

export interface Receipt {
  bytes: number;
  sha256: string;
}

/** Counts a stream's bytes, at either end. */
export class ReceiptCounter {
  readonly #hash = createHash('sha256');
  bytes = 0;

  add(chunk: Uint8Array): void {
    this.#hash.update(chunk);
    this.bytes += chunk.length;
  }

  receipt(): Receipt {
    return { bytes: this.bytes, sha256: this.#hash.copy().digest('hex') };
  }
}

export function receiptLine({ bytes, sha256 }: Receipt): string {
  return `packed ${bytes} bytes, sha256 ${sha256}\n`;
}

export function findReceipt(text: string): Receipt | undefined {
  const [, bytes, sha256] = LINE.exec(text) ?? [];
  return sha256 ? { bytes: Number(bytes), sha256 } : undefined;
}
