/**
 * The sidecar sees only the trial's folder, so the path that the script knows becomes a link into it. Where that cannot
 * be (a mount point, or a script that replaces its file), the metrics are copied at the end, when Katib reads them too.
 * The trials of a local run share the path, so they take turns.
 */
const SCRIPT = `# Sends what the script writes at $path to the trial's folder. In a local run, trials take turns at $path.
own=$1 path=$2 lock=$2.tunelet-lock; shift 2
mkdir -p "$(dirname "$own")" "$(dirname "$path")" || exit
while [ -w "$(dirname "$path")" ] && ! ln -s $$ "$lock" 2>/dev/null; do
  if holder=$(readlink "$lock") && ! kill -0 "$holder" 2>/dev/null; then rm -f "$lock"; else sleep 1; fi
done
trap 'rm -f "$lock"' EXIT
if [ -L "$path" ] || [ ! -d "$path" ] || rmdir "$path" 2>/dev/null; then ln -sfn "$own" "$path" 2>/dev/null
elif [ -n "$(ls -A "$path")" ]; then echo "$path has older files; move them away" >&2; exit 1; fi
"$@" || exit
if [ -L "$path" ]; then :; elif [ -d "$path" ]; then cp -R "$path/." "$own"; elif [ -e "$path" ]; then cp "$path" "$own"; fi`;

/**
 * Goes in front of a command that writes its metrics to `path`. `own` is the place for them in the trial's folder, and
 * ends in `/.` if it is a folder.
 */
export function linkingCommand(path: string, own: string): string[] {
  return ['sh', '-c', SCRIPT, 'sh', `{{trial.dir}}/${own}`, path];
}
