import manifest from '../package.json' with { type: 'json' };
import type { BundledPackage } from './bundled-packages.ts';

function componentOf({ name, version, license }: BundledPackage): Record<string, unknown> {
  const purl = `pkg:npm/${name.split('/').map(encodeURIComponent).join('/')}@${encodeURIComponent(version)}`;
  const licenses = typeof license === 'string' ? [{ expression: license }] : undefined;
  return { type: 'library', 'bom-ref': purl, name, version, purl, licenses };
}

/** A CycloneDX software bill of materials. It has no time or serial number, so equal builds give equal files. */
export function sbomFor(product: string, packages: BundledPackage[]): string {
  const { version, license } = manifest;
  const components = packages.map(componentOf);
  const sbom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: {
      component: {
        type: 'application',
        'bom-ref': product,
        name: product,
        version,
        licenses: [{ expression: license }],
      },
    },
    components,
    dependencies: [{ ref: product, dependsOn: components.map((component) => component['bom-ref']) }],
  };
  return `${JSON.stringify(sbom, null, 2)}\n`;
}
