import { createHash } from 'node:crypto';
import type { ReportData } from './data.ts';

const STYLE = `
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5d6778; --rule: #dde1e8; --paper: #fff; --ground: #f4f5f8; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --faint: #9aa4b5; --rule: #333b49; --paper: #1b2029; --ground: #12161d; } }
body { margin: 0; font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--ground); }
main { max-width: 1280px; margin: auto; padding: 20px; display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)); }
section { background: var(--paper); border: 1px solid var(--rule); border-radius: 8px; padding: 14px 18px; min-width: 0; overflow-x: auto; }
.wide, h1 { grid-column: 1 / -1; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 0 0 4px; font-size: 15px; overflow-wrap: anywhere; }
p { margin: 0 0 8px; color: var(--faint); }
svg { --plot-background: var(--paper) !important; }
dl { display: grid; grid-template-columns: minmax(0, max-content) minmax(50%, 1fr); gap: 2px 18px; margin: 8px 0 0; }
dt { color: var(--faint); overflow-wrap: anywhere; }
dd { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
table { border-collapse: collapse; width: 100%; margin: 8px 0; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--rule); text-align: left; white-space: nowrap; max-width: 260px; overflow: hidden; text-overflow: ellipsis; }
td.sentence { max-width: none; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid; }
th[aria-sort="ascending"] button::after { content: " ▲"; }
th[aria-sort="descending"] button::after { content: " ▼"; }
nav { display: flex; gap: 10px; align-items: center; }
input, nav button { font: inherit; padding: 3px 10px; }
`;

/** One file that loads nothing. Users' text reaches the page only as JSON, and from there only as text nodes. */
export function pageOf(data: ReportData, bundle: string): string {
  const script = bundle.replace(/<(?=\/script|!--)/gi, '\\x3C');
  const digest = createHash('sha256').update(script).digest('base64');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${digest}'">
<title>Tunelet report</title>
<style>${STYLE}</style>
<main><noscript>This report needs JavaScript.</noscript></main>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</html>
`;
}
