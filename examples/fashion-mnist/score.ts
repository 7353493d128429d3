// Usage: node score.ts CHECKPOINT
import { testImages } from './data.ts';
import FashionTrainer from './train.ts';

const [checkpoint] = process.argv.slice(2);
if (checkpoint === undefined) {
  console.error("Usage: score.ts CHECKPOINT, a folder such as the Experiment's status.best.checkpoint");
  process.exit(2);
}
const trainer = new FashionTrainer();
await trainer.open(checkpoint);
const val = trainer.data.val && trainer.score(trainer.data.val);
console.log(JSON.stringify({ val, test: trainer.score(testImages()), weights: trainer.fingerprint() }));
