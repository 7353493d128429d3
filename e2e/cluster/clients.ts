import { condaPrograms } from '../../scripts/packages.ts';
import { onPath } from '../../scripts/process.ts';

const CLIENT_PACKAGES = ['kubernetes-client=1.34', 'kubernetes-helm'];

/** The folder of kubectl and helm, installed when PATH lacks one of them. */
export async function clientPrograms(): Promise<string | undefined> {
  return onPath('kubectl') && onPath('helm') ? undefined : condaPrograms('kubernetes-clients', CLIENT_PACKAGES);
}
