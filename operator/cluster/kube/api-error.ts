export interface FieldCause {
  field?: string;
  message?: string;
}

/** An answer of the API server other than success. `code` 0 means that no answer came. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly code: number;
  readonly causes: FieldCause[];

  constructor(code: number, message: string, causes: FieldCause[] = []) {
    super(message);
    this.code = code;
    this.causes = causes;
  }

  /** From the body of a response, which is a Status unless a proxy wrote it. */
  static fromBody(code: number, body: string): ApiError {
    try {
      const status = JSON.parse(body);
      if (typeof status.message === 'string') return new ApiError(code, status.message, status.details?.causes);
    } catch {
      // Not JSON, so the text itself becomes the message.
    }
    return new ApiError(code, `the API server answered ${code}: ${body.trim().slice(0, 500)}`);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether the request may succeed if it is simply repeated. */
export function isTransient(error: unknown): boolean {
  return error instanceof ApiError && (error.code === 0 || error.code === 429 || error.code >= 500);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
