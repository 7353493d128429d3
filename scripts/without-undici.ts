// Replaces undici in the operator's bundle. The Kubernetes client imports it for its generated API classes, which
// the operator does not use, and loading it costs memory.

function absent(): never {
  throw new Error('undici is not bundled with the operator, which makes its requests through node:https');
}

export { absent as Agent, absent as fetch, absent as ProxyAgent };
