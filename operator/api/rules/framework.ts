import type { Rule } from './findings.ts';

export const checkFramework: Rule = ({ trainable: { framework, command }, metrics, progress }, findings) => {
  if (!framework) return;
  if (!command) findings.refuse('trainable.framework', 'needs the script in trainable.command');
  for (const source of ['patterns', 'file', 'tensorboard'] as const) {
    if (metrics?.[source])
      findings.refuse(`metrics.${source}`, `is not read, since ${framework} itself gives the metrics`);
  }
  if (framework !== 'wandb' && progress?.zeroBased && ['epoch', 'step'].includes(progress.metric))
    findings.refuse(
      'progress.zeroBased',
      `must be left out: with a framework, ${progress.metric} counts what is complete`,
    );
  const words = command ?? [];
  const python = words.findIndex((word) => /(^|\/)python[\d.]*$/.test(word));
  if (python >= 0 && /^-[bBdOqsuvx]*[EIS]/.test(words[python + 1] ?? ''))
    findings.refuse(`trainable.command[${python + 1}]`, 'keeps Tunelet out of the script; leave it out');
  const replaced = words.findIndex((word) => word.startsWith('PYTHONPATH='));
  if (replaced >= 0)
    findings.refuse(`trainable.command[${replaced}]`, "keeps Tunelet out of the script; set it in the template's env");
};
