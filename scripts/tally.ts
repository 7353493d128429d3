/** The part of vitest's JSON report that is counted. */
export interface VitestReport {
  testResults: { name: string; assertionResults: { fullName: string; status: string }[] }[];
}

/** What `npm test` has found so far. A failed step that is not a test counts as one failure. */
export class Tally {
  passed = 0;
  readonly failures: string[] = [];
  readonly skips: string[] = [];

  addVitest(project: string, exitCode: number, report: VitestReport | undefined): void {
    const tests = (report?.testResults ?? []).flatMap((file) => file.assertionResults);
    for (const { fullName, status } of tests) {
      if (status === 'passed') this.passed++;
      else (status === 'failed' ? this.failures : this.skips).push(`${project}: ${fullName}`);
    }
    // A file that does not load, a failed hook or an unhandled error fails no single test.
    if ((exitCode !== 0 || tests.length === 0) && !tests.some(({ status }) => status === 'failed')) {
      this.failures.push(`${project}: vitest exited with ${exitCode} after ${tests.length} tests`);
    }
  }

  succeeded(skipsAllowed: boolean): boolean {
    return this.failures.length === 0 && (skipsAllowed || this.skips.length === 0);
  }

  summary(): string {
    const rule = '!'.repeat(100);
    const skips = this.skips.map((skip) => `SKIPPED  ${skip}`);
    return [
      ...(skips.length > 0 ? [rule, ...skips, rule] : []),
      ...this.failures.map((failure) => `FAILED   ${failure}`),
      `${this.passed} passed, ${this.failures.length} failed${skips.length > 0 ? `, ${skips.length} skipped` : ''}`,
    ].join('\n');
  }
}
