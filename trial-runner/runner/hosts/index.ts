export { LOOPBACK } from './command/group/variables.ts';
export { expandCommand } from './command/placeholders.ts';
export { isRounded } from './command/reading.ts';
export { configText } from './config.ts';
export { HostFactory } from './factory.ts';
export { type Launcher, launcherSpawner } from './launcher-spawner.ts';
export { localSpawner } from './local-spawner.ts';
export { Output } from './output.ts';
export { PYTHON_STACK_DEFAULTS } from './python-stacks.ts';
