// The toy problem of "Population Based Training of Neural Networks" (Jaderberg et al. 2017): maximise
// Q = 1.2 - (a² + b²) by gradient ascent on a surrogate, whose weights h0 and h1 are the hyperparameters.
export default class Toy {
  a = 0.9;
  b = 0.9;

  setup(config) {
    this.config = config;
  }

  step() {
    this.a *= 1 - 0.1 * this.config.h0;
    this.b *= 1 - 0.1 * this.config.h1;
    return { q: 1.2 - (this.a ** 2 + this.b ** 2), a: this.a, b: this.b };
  }

  saveCheckpoint() {
    return { a: this.a, b: this.b };
  }

  loadCheckpoint({ a, b }) {
    this.a = a;
    this.b = b;
  }

  // Lets `workers.reuse: Process` keep this process for the next trial, whose checkpoint is loaded afterwards.
  resetConfig(config) {
    this.a = 0.9;
    this.b = 0.9;
    this.config = config;
    return true;
  }
}
