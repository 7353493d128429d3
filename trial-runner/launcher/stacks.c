#include "launcher.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* The same steps as abortTree in runner/hosts/process-tree.ts, which explains them. */

enum { MAX_ABORTED = 512, EACH_MS = 500, CHILDREN_MS = 5000 };

/* Python does under PYTHONFAULTHANDLER. */
static bool catches_abort(pid_t pid) {
  char path[32], text[8192];
  snprintf(path, sizeof path, "/proc/%d/status", pid);
  const char *line = read_text(path, text, sizeof text) ? strstr(text, "\nSigCgt:") : NULL;
  return line && (strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGABRT - 1) & 1);
}

static bool is_running(pid_t pid) {
  char path[32], text[256];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  const char *name_end = read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
  return name_end && strncmp(name_end, ") Z", 3) != 0;
}

static void abort_one(pid_t pid, void (*relay)(void *), void *context) {
  if (!catches_abort(pid)) return;
  /* A core file could fill the volume. The limit 1 also keeps it from a program that collects them. */
  prlimit(pid, RLIMIT_CORE, &(struct rlimit){1, 1}, NULL);
  kill(pid, SIGABRT);
  kill(pid, SIGCONT);
  for (long deadline = now_ms() + EACH_MS; is_running(pid) && now_ms() < deadline; sleep_ms(2)) relay(context);
  relay(context);
}

void abort_descendants(pid_t program, void (*relay)(void *), void *context) {
  pid_t children[MAX_ABORTED];
  size_t count = 0;
  signal_descendants(SIGSTOP, NULL, 0);
  DIR *table = opendir("/proc");
  for (struct dirent *entry; table && count < MAX_ABORTED && (entry = readdir(table));) {
    pid_t pid = atoi(entry->d_name);
    if (pid != program && is_descendant(pid, NULL, 0)) children[count++] = pid;
  }
  if (table) closedir(table);
  for (long deadline = now_ms() + CHILDREN_MS; count > 0; count--) {
    if (count <= 2 || now_ms() < deadline) abort_one(children[count - 1], relay, context);
  }
  abort_one(program, relay, context);
}
