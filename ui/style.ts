export const STYLE = `
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5d6778; --rule: #dde1e8; --paper: #fff; --ground: #f4f5f8; --link: #2459b8; --bad: #b42318; --warn: #8a5a00; --good: #1a7240; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --faint: #9aa4b5; --rule: #333b49; --paper: #1b2029; --ground: #12161d; --link: #85b1ff; --bad: #ff8f85; --warn: #f0bf5a; --good: #62cf8e; } }
* { box-sizing: border-box; }
body { margin: 0; font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--ground); }
main { max-width: 1320px; margin: auto; padding: 20px; display: grid; gap: 16px; grid-template-columns: minmax(0, 1fr); }
@media (min-width: 1000px) { main { grid-template-columns: repeat(2, minmax(0, 1fr)); } }
@media (max-width: 500px) { main { padding: 10px; gap: 10px; } }
section, .notice { background: var(--paper); border: 1px solid var(--rule); border-radius: 8px; padding: 14px 18px; }
.scroll { overflow-x: auto; }
.wide, header, .notice { grid-column: 1 / -1; }
header, nav, form, .row { display: flex; flex-wrap: wrap; gap: 8px 12px; align-items: center; }
header .row { margin-left: auto; }
form { align-items: end; margin-top: 8px; }
form label { display: grid; gap: 2px; color: var(--faint); overflow-wrap: anywhere; }
form input { width: 130px; }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere; }
h2 { margin: 0 0 4px; font-size: 15px; overflow-wrap: anywhere; }
p { margin: 0 0 8px; color: var(--faint); overflow-wrap: anywhere; }
a { color: var(--link); }
ul { margin: 4px 0 0; padding-left: 18px; overflow-wrap: anywhere; }
li { margin: 4px 0; }
li button { margin-left: 8px; }
svg { --plot-background: var(--paper) !important; display: block; }
.scroll svg { max-width: none !important; }
figure { margin: 0; }
dl { display: grid; grid-template-columns: minmax(0, max-content) minmax(50%, 1fr); gap: 2px 18px; margin: 8px 0; }
dt { color: var(--faint); overflow-wrap: anywhere; }
dd { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
pre { margin: 4px 0 10px; padding: 10px; max-height: 320px; overflow: auto; background: var(--ground); border-radius: 6px; font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere; }
table { border-collapse: collapse; width: 100%; margin: 8px 0; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--rule); text-align: left; white-space: nowrap; max-width: 260px; overflow: hidden; text-overflow: ellipsis; }
td.sentence { max-width: none; }
th button { all: unset; cursor: pointer; }
:focus-visible, th button:focus-visible { outline: 2px solid var(--link); outline-offset: 1px; }
h1:focus, h2:focus { outline: none; }
th[aria-sort="ascending"] button::after { content: " ▲"; }
th[aria-sort="descending"] button::after { content: " ▼"; }
input, select, button { font: inherit; max-width: 100%; }
input:not([type="checkbox"], [type="range"]), select, button { padding: 3px 10px; color: var(--ink); background: var(--ground); border: 1px solid var(--faint); border-radius: 6px; }
button { cursor: pointer; }
button:disabled, button[aria-disabled="true"] { opacity: 0.45; cursor: default; }
progress { width: 80px; margin-right: 8px; vertical-align: middle; accent-color: var(--link); }
.notice { border-left: 5px solid currentColor; white-space: pre-wrap; overflow-wrap: anywhere; max-height: 40vh; overflow-y: auto; }
.pinned { position: sticky; top: 8px; z-index: 1; }
.phase { font-weight: 600; }
.bad, .Failed { color: var(--bad); }
.warn, .Stalled, .Interrupted, .Suspended { color: var(--warn); }
.good, .Succeeded { color: var(--good); }
.Running { color: var(--link); }
`;
