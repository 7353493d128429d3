/** The nodes' Docker network. */
export const NODE_RANGE = '172.30.244.0/24';
export const POD_RANGE = '10.244.0.0/16';
export const SERVICE_RANGE = '10.96.0.0/16';
export const API_PORT = 6443;

export const nodeAddress = (index: number): string => `172.30.244.${index + 10}`;
export const podRange = (index: number): string => `10.244.${index}.0/24`;
