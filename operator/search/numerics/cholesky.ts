// Matrices are square, flat and by rows, and only the lower triangle is used. These loops are where a fit spends
// its time, so they work in place; general matrix libraries allocate a row at a time.

/** Overwrites a symmetric matrix with L, where L Lᵀ is that matrix. False when it is not positive definite. */
export function factorize(matrix: Float64Array, n: number): boolean {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = matrix[i * n + j] as number;
      for (let k = 0; k < j; k++) rest -= (matrix[i * n + k] as number) * (matrix[j * n + k] as number);
      if (j < i) matrix[i * n + j] = rest / (matrix[j * n + j] as number);
      else if (rest > 0) matrix[i * n + i] = Math.sqrt(rest);
      else return false;
    }
  }
  return true;
}

/** Overwrites `vector` with L⁻¹ times it. */
export function solveLower(factor: Float64Array, vector: Float64Array): Float64Array {
  const n = vector.length;
  for (let i = 0, row = 0; i < n; i++, row += n) {
    let rest = vector[i] as number;
    for (let k = 0; k < i; k++) rest -= (factor[row + k] as number) * (vector[k] as number);
    vector[i] = rest / (factor[row + i] as number);
  }
  return vector;
}

/** (L Lᵀ)⁻¹, in the lower triangle. */
export function inverse(factor: Float64Array, n: number, scratch: Float64Array): Float64Array {
  // The upper triangle takes the transpose of L⁻¹, so that both passes read along rows.
  for (let j = 0; j < n; j++) {
    scratch[j * n + j] = 1 / (factor[j * n + j] as number);
    for (let i = j + 1; i < n; i++) {
      let total = 0;
      for (let k = j; k < i; k++) total -= (factor[i * n + k] as number) * (scratch[j * n + k] as number);
      scratch[j * n + i] = total / (factor[i * n + i] as number);
    }
  }
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let total = 0;
      for (let k = i; k < n; k++) total += (scratch[i * n + k] as number) * (scratch[j * n + k] as number);
      scratch[i * n + j] = total;
    }
  }
  return scratch;
}

/** The product of a symmetric matrix and a vector. */
export function symmetricProduct(matrix: Float64Array, vector: Float64Array): Float64Array {
  const n = vector.length;
  const product = new Float64Array(n);
  for (let i = 0; i < n; i++) {
    let total = 0;
    for (let j = 0; j < n; j++) total += (matrix[j <= i ? i * n + j : j * n + i] as number) * (vector[j] as number);
    product[i] = total;
  }
  return product;
}

export function dot(a: Float64Array, b: Float64Array): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += (a[i] as number) * (b[i] as number);
  return total;
}

/** Adds `scale` times `source` to `target`. */
export function addScaled(target: Float64Array, scale: number, source: Float64Array): Float64Array {
  for (let i = 0; i < target.length; i++) target[i] = (target[i] as number) + scale * (source[i] as number);
  return target;
}
