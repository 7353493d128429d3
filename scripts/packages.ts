import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TOOLS } from './paths.ts';
import { attempt, onPath, run, say } from './process.ts';

/** Takes a prefix, the text of its stamp, and the command that fills it. */
const INSTALL_ONCE = `prefix=$1 wanted=$2; shift 2
[ "$(cat "$prefix/installed.txt" 2>/dev/null)" = "$wanted" ] && exit
rm -rf "$prefix" && "$@" && printf %s "$wanted" >"$prefix/installed.txt"`;

/** Installs conda-forge packages into `.tools/NAME`, unless they are there, and returns the folder of their programs. */
export async function condaPrograms(name: string, packages: string[]): Promise<string> {
  const prefix = join(TOOLS, name);
  const stamp = join(prefix, 'installed.txt');
  const wanted = packages.join(' ');
  if (!existsSync(stamp) || (await readFile(stamp, 'utf8')) !== wanted) {
    if (!onPath('micromamba')) throw new Error(`micromamba is not on PATH, and is needed to install ${wanted}`);
    say(`Installing ${wanted} into .tools/${name}`);
    await mkdir(TOOLS, { recursive: true });
    // Several test files may ask at once.
    const lock = onPath('flock') ? ['flock', `${prefix}.lock`] : [];
    const channel = ['--channel', 'conda-forge', '--override-channels'];
    const create = ['micromamba', 'create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages];
    await run([...lock, 'sh', '-c', INSTALL_ONCE, 'sh', prefix, wanted, ...create]);
  }
  return join(prefix, 'bin');
}

export function canInstallDebianPackages(): boolean {
  return process.getuid?.() === 0 && onPath('apt-get');
}

/** Installs those of the Debian packages that are missing. That needs root. */
export async function debianPackages(packages: string[]): Promise<void> {
  const { stdout } = await attempt([
    'dpkg-query',
    '--show',
    `--showformat=\${db:Status-Status} \${Package}\n`,
    ...packages,
  ]);
  const missing = packages.filter((name) => !stdout.split('\n').includes(`installed ${name}`));
  if (missing.length === 0) return;
  if (!canInstallDebianPackages()) throw new Error(`Install the Debian packages ${missing.join(' ')}, or run as root`);
  say(`Installing the Debian packages ${missing.join(' ')}`);
  const apt = ['apt-get', '-o', 'DPkg::Lock::Timeout=600'];
  // One unreachable source fails the update, though the packages may come from another.
  await attempt([...apt, 'update']);
  await run([...apt, 'install', '--yes', '--no-install-recommends', ...missing], {
    env: { DEBIAN_FRONTEND: 'noninteractive' },
  });
}
