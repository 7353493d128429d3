// Loaded on demand. Naming the exports here lets the bundler leave out the library's 14 MB of generated clients.
export { Exec, KubeConfig } from '@kubernetes/client-node';
