#include "launcher.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 4096, END_TIMEOUT_MS = 30000 };

long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(long ms) { nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL); }

/* Makes this process adopt all orphans below it, whatever their session. Returns a descriptor to poll for exits. */
int watch_children(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  sigprocmask(SIG_BLOCK, &set, NULL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

void drain_signals(int fd) {
  struct signalfd_siginfo info;
  while (read(fd, &info, sizeof info) > 0) continue;
}

bool read_text(const char *path, char *text, size_t room) {
  FILE *file = fopen(path, "re");
  if (!file) return false;
  text[fread(text, 1, room - 1, file)] = '\0';
  fclose(file);
  return true;
}

static pid_t parent_of(pid_t pid) {
  char path[32], text[256];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  /* The name, in brackets, may contain anything. */
  char *name_end = read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
  pid_t parent = 0;
  if (name_end) sscanf(name_end, ") %*c %d", &parent);
  return parent;
}

bool is_descendant(pid_t pid, const pid_t *excluded, size_t excluded_count) {
  for (int step = 0; step < MAX_ANCESTORS && pid > 1; step++) {
    for (size_t index = 0; index < excluded_count; index++) {
      if (excluded[index] == pid) return false;
    }
    pid = parent_of(pid);
    if (pid == getpid()) return true;
  }
  return false;
}

/* Signals all descendants of this process, except the excluded ones and their descendants. */
void signal_descendants(int number, const pid_t *excluded, size_t excluded_count) {
  DIR *table = opendir("/proc");
  if (!table) return;
  for (struct dirent *entry; (entry = readdir(table));) {
    pid_t pid = atoi(entry->d_name);
    if (is_descendant(pid, excluded, excluded_count)) kill(pid, number);
  }
  closedir(table);
}

/* Waits for them too, since a GPU's memory is free only then. Gives up on one that is stuck in a driver. */
void end_descendants(void) {
  long deadline = now_ms() + END_TIMEOUT_MS;
  for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0 && now_ms() < deadline;) {
    if (pid > 0) continue;
    signal_descendants(SIGKILL, NULL, 0);
    sleep_ms(5);
  }
}

static long read_oom_kills(const char *mount, const char *group, const char *name) {
  char path[PATH_MAX], text[1024];
  snprintf(path, sizeof path, "%s%.*s/%s", mount, (int)strcspn(group, "\n"), group, name);
  const char *line = read_text(path, text, sizeof text) ? strstr(text, "\noom_kill ") : NULL;
  return line ? atol(line + strlen("\noom_kill ")) : -1;
}

/* The container's group is either under its own path or, as runtimes mostly mount it, at the top. */
long count_oom_kills(void) {
  char groups[4096];
  if (!read_text("/proc/self/cgroup", groups, sizeof groups)) return 0;
  const char *v1 = strstr(groups, ":memory:"), *v2 = strstr(groups, "0::");
  const char *mount = v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
  const char *name = v1 ? "memory.oom_control" : "memory.events";
  long count = read_oom_kills(mount, v1 ? v1 + strlen(":memory:") : v2 ? v2 + strlen("0::") : "", name);
  if (count < 0) count = read_oom_kills(mount, "", name);
  return count < 0 ? 0 : count;
}
