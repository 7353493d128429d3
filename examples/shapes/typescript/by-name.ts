// Model, loss and optimizer by name, on data that `prepare` encoded once. It exports safetensors.
import { resolve } from 'node:path';
import { Trainer, type TrainerInput } from 'tunelet/tfjs';

export default class ByName extends Trainer {
  protected override defaults: TrainerInput = {
    dataset: { name: 'safetensors', file: 'sequences.safetensors', outputs: 1 },
    metrics: ['rocAuc', 'prAuc', 'mcc', 'f1', 'precision', 'recall', 'spearman'],
    evaluate: ['train', 'val'],
  };

  override async saveCheckpoint(dir: string): Promise<{ folder: string }> {
    await super.saveCheckpoint(dir);
    return { folder: resolve(dir) };
  }

  override loadCheckpoint(saved: string | { folder: string }): Promise<void> {
    return super.loadCheckpoint(typeof saved === 'string' ? saved : saved.folder);
  }
}
