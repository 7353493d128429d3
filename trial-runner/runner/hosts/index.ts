export { expandCommand } from './command/placeholders.ts';
export { configText } from './config.ts';
export { HostFactory } from './factory.ts';
export { type Launcher, launcherSpawner } from './launcher-spawner.ts';
export { localSpawner } from './local-spawner.ts';
