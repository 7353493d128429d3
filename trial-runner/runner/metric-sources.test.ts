import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { rig } from './fixtures/rig.ts';
import { expandQuery } from './metric-sources.ts';

async function serve(answer) {
  const server = createServer((request, response) => response.end(answer(new URL(request.url, 'http://localhost'))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

const vector = (...values) =>
  JSON.stringify({
    status: 'success',
    data: { resultType: 'vector', result: values.map((value) => ({ metric: {}, value: [1, value] })) },
  });

describe('metric sources', () => {
  it('scrapes after each step, for objectives and stop rules', async () => {
    let scrapes = 0;
    const port = await serve(() =>
      [
        '# HELP joules Energy.',
        '# TYPE joules counter',
        `joules{gpu="0"} ${10 * ++scrapes}`,
        'bare 1.5',
        'heat{zone="b",gpu="0"} 61',
        'heat{zone="a",gpu="0"} 60',
        'sum 999',
        'process_open_fds 9',
        '# TYPE wait histogram',
        'wait_bucket{le="+Inf"} 1',
        'wait_sum 1',
        'wait_count 1',
      ].join('\n'),
    );
    const r = rig({
      metrics: { scrape: { port, path: '/metrics' } },
      objectives: [{ metric: 'joules', mode: 'min', scope: 'last' }],
      stop: [{ metric: 'joules', atLeast: 30 }],
    });
    const report = await r.run();
    expect(report).toMatchObject({ iteration: 3, values: [30], outcome: { reason: 'StopRule' } });
    expect(report.metrics).toEqual({
      joules: 30,
      'joules{gpu="0"}': 30,
      bare: 1.5,
      'heat{gpu="0",zone="a"}': 60,
      'heat{gpu="0",zone="b"}': 61,
      loss: 97,
      sum: 3,
    });
  });

  it('queries Prometheus, and warns once of each query that gives no single number', async () => {
    const answers = {
      'watts{pod="pod-1",trial="demo-0"}': vector('250'),
      empty: vector(),
      many: vector('1', '2'),
      'bad(': JSON.stringify({ status: 'error', error: 'unclosed left parenthesis' }),
    };
    const port = await serve(
      (url) => url.pathname === '/prefix/api/v1/query' && answers[url.searchParams.get('query')],
    );
    const queries = { watts: 'watts{pod="{{pod.name}}",trial="{{trial.name}}"}', a: 'empty', b: 'many', c: 'bad(' };
    const prometheus = Object.entries(queries).map(([name, query]) => ({ name, query }));
    const r = rig({ metrics: { prometheus } }, { prometheusUrl: `http://127.0.0.1:${port}/prefix`, podName: 'pod-1' });
    expect((await r.run()).metrics).toEqual({ loss: 96, sum: 4, watts: 250 });
    const messages = r.warnings().map(({ message }) => message);
    expect(messages.sort()).toEqual(
      [/no series/, /2 series/, /parenthesis/].map((text) => expect.stringMatching(text)),
    );
  });

  it('continues to train with no Prometheus address, and after an endless answer', async () => {
    const port = await serve(() => 'a 1\n'.repeat(300_000));
    const r = rig({ metrics: { scrape: { port, path: '/' }, prometheus: [{ name: 'watts', query: 'w' }] } });
    expect((await r.run()).metrics).toEqual({ loss: 96, sum: 4 });
    const messages = r.warnings().map(({ message }) => message);
    expect(messages).toEqual([/no Prometheus address/, /over 1 MiB/].map((text) => expect.stringMatching(text)));
  });

  it('escapes a value so that it cannot leave its quotes', () => {
    const query = expandQuery('up{a="{{trial.name}}"}', {
      'trial.name': '"} or x{b=\'\\\n{{pod.name}}',
      'pod.name': 'p',
    });
    expect(query).toBe('up{a="\\x22} or x{b=\\x27\\x5c\\x0a{{pod.name}}"}');
  });
});
