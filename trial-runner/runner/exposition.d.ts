declare module 'parse-prometheus-text-format' {
  interface Family {
    name: string;
    /** A histogram or a summary has no `value`. */
    metrics: { value?: string; labels?: Record<string, string> }[];
  }
  export default function parse(text: string): Family[];
}
