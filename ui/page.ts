import { createHash } from 'node:crypto';
import type { ReportData } from './data.ts';
import { STYLE } from './style.ts';

/**
 * One file that loads nothing: a report with its data, or else the live page, which asks its own server. Users' text
 * reaches it only as JSON, and from there only as text nodes.
 */
export function pageOf(bundle: string, data?: ReportData[]): string {
  const script = bundle.replace(/<(?=\/script|!--)/gi, '\\x3C');
  const digest = createHash('sha256').update(script).digest('base64');
  const policy = `default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${digest}'`;
  const embedded = `<script type="application/json" id="data">${JSON.stringify(data ?? []).replaceAll('<', '\\u003c')}</script>`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}${data ? '' : "; connect-src 'self'"}">
<link rel="icon" href="data:,">
<title>Tunelet</title>
<style>${STYLE}</style>
<noscript>This page needs JavaScript.</noscript>
<main></main>
${data ? embedded : ''}
<script>${script}</script>
</html>
`;
}
