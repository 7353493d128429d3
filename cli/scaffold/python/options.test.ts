import { expect, it } from 'vitest';
import { drafted, withOptions } from '../fixtures/drafted.ts';
import { helpInputs } from '../trying/help.ts';

it('knows an option by each of its spellings', async () => {
  const source = withOptions([
    '"--lr", "--learning-rate", type=float, default=20, dest="lr"',
    '"-b", "--batch-size", type=int, default=8',
    '"--do", "--dropout", type=float, default=0.1',
    '"-m", type=float, default=0.9, dest="momentum"',
    '"--tb", "--test-batch-size", type=int, default=100',
  ]);
  const { words, spec, stderr } = await drafted(source);
  expect(words).toEqual(['--lr={{lr}}', '--batch-size={{batch-size}}', '--do={{do}}', '-m{{momentum}}']);
  expect(spec.parameters[0].float).toEqual({ min: 2, max: 200, scale: 'log' });
  expect(stderr).not.toContain('warning');
  const given = await drafted(source, '--', '--learning-rate', '1', '-b', '4');
  expect(given.spec.parameters.map(({ name }) => name)).toEqual(['do', 'momentum']);
});

it('reads options that are added through another name', async () => {
  const { words } = await drafted(`p = argparse.ArgumentParser()
add = p.add_argument
real = functools.partial(p.add_argument, type=float)
add("--lr", type=float, default=0.1)
real("--dropout", default=0.1)`);
  expect(words).toEqual(['--lr={{lr}}', '--dropout={{dropout}}']);
});

it('warns that a range is only a usual one when the script computes the default', async () => {
  const { spec, stderr } = await drafted(
    withOptions(['"--lr", type=float, default=usual()', '"--momentum", type=float, default=usual()']),
  );
  expect(spec.parameters.map(({ name }) => name)).toEqual(['lr', 'momentum']);
  expect(stderr).toMatch(/default of --lr is not known.*default of --momentum is not known/s);
});

it.each([
  [
    'click',
    `import click
@click.command()
@click.option("--lr", type=click.FloatRange(0.05, 0.5), default=0.1)
@click.option("--dropout", type=click.FloatRange(0, 0.3, max_open=True), default=0.1)
@click.option("--batch-size", type=click.IntRange(max=32), default=32)
@click.option("--layers", type=click.IntRange(2, 3), default=2)
def main(): pass`,
  ],
  [
    'Typer',
    `import typer
def main(
    lr: float = typer.Option(0.1, min=0.05, max=0.5),
    dropout: Annotated[float, typer.Option(max=0.2997)] = 0.1,
    batch_size: int = typer.Option(32, max=32),
    layers: Annotated[int, typer.Option(min=2, max=3)] = 2,
): pass
typer.run(main)`,
  ],
])('keeps each range within the limits of %s', async (_, source) => {
  expect((await drafted(source)).spec.parameters).toEqual([
    { name: 'lr', float: { min: 0.05, max: 0.5, scale: 'log' } },
    { name: 'dropout', float: { min: 0, max: 0.2997 } },
    { name: 'batch-size', choice: [16, 32] },
    { name: 'layers', int: { min: 2, max: 3 } },
  ]);
});

it("searches scikit-learn's C on a log scale", async () => {
  const { spec } = await drafted(withOptions(['"-C", type=float, default=1.0', '"-c", type=int, default=3']));
  expect(spec.parameters).toEqual([{ name: 'C', float: { min: 0.01, max: 100, scale: 'log' } }]);
});

it('takes spellings and limits from --help', () => {
  expect(
    helpInputs([
      '  --lr LR, --learning-rate LR',
      '                        the first rate, unlike --min-lr (default: 0.1)',
      '  -w, --wd, --weight-decay WD',
      '  --dropout FLOAT RANGE  [default: 0.1; 0<=x<1]',
      '  --layers INTEGER RANGE  [x>=2]',
    ]),
  ).toMatchObject([
    { name: 'lr', aliases: ['--lr', '--learning-rate'], defaultValue: 0.1, takes: undefined },
    { name: 'wd', aliases: ['-w', '--wd', '--weight-decay'], takes: undefined },
    { name: 'dropout', bounds: { min: 0, max: 1, isMinOpen: false, isMaxOpen: true } },
    { name: 'layers', bounds: { min: 2, max: undefined, isMinOpen: false } },
  ]);
});
