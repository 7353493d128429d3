const SUFFIXES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};

export type Quantity = string | number;
export type Resources = Partial<Record<'requests' | 'limits', Record<string, Quantity>>>;

/** The number that `500m` or `2Gi` means. An absent or malformed quantity is 0: the API server refuses a malformed one. */
export function amountOf(quantity: Quantity | undefined): number {
  const [, digits, suffix = ''] = /^(.*?[0-9.])([a-zA-Z]{0,2})$/.exec(`${quantity}`) ?? [];
  return Number(digits) * (suffix === '' ? 1 : (SUFFIXES[suffix] ?? 0)) || 0;
}
