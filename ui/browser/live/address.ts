import { useEffect, useState } from 'preact/hooks';

/** What the page shows: with no id the list, and with several their comparison. */
export interface Address {
  ids: string[];
  trial?: number;
}

export function linkTo({ ids, trial }: Address): string {
  const entries = [...ids.map((id) => ['experiment', id]), ...(trial === undefined ? [] : [['trial', String(trial)]])];
  return `#${new URLSearchParams(entries)}`;
}

function current(): Address {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    ids: [...new Set(query.getAll('experiment'))],
    trial: query.has('trial') ? Number(query.get('trial')) : undefined,
  };
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => addEventListener('hashchange', () => setAddress(current())), []);
  return address;
}
