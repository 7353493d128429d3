type Library = typeof import('tunelet');

// Named by a constant, so that the bundler leaves it alone and a trial never loads the tuner.
const LIBRARY: string = 'tunelet';

/** Runs an experiment on this machine, as `tunelet run` does, and returns its trials with the best first. */
export const tune: Library['tune'] = async (...given) => {
  const library: Library = await import(LIBRARY);
  return library.tune(...given);
};
