#include "launcher.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  MAX_SUPERVISORS = 1024,
  /* The pod occupies its GPU for as long as this process waits. */
  START_TIMEOUT_MS = 300000,
  /* A socket refuses for a moment between its bind and its listen, and for ever when its owner is dead. */
  REFUSAL_TIMEOUT_MS = 2000,
  /* Supervisors end their programs when the grace period is over. */
  SUPERVISOR_TIMEOUT_MS = 2000,
  SIDECAR_GONE = -1,
  SIDECAR_UNREACHABLE = -2,
};

static pid_t supervisors[MAX_SUPERVISORS];
static size_t supervisor_count;

static int await_sidecar(const char *dir) {
  char closed[PATH_MAX];
  snprintf(closed, sizeof closed, "%s/launcher.closed", dir);
  long began = now_ms(), last_not_refused = began;
  for (;;) {
    int fd = connect_to_sidecar(dir), cause = errno;
    if (fd >= 0) return fd;
    if (cause != ECONNREFUSED) last_not_refused = now_ms();
    if (access(closed, F_OK) == 0 || now_ms() - last_not_refused > REFUSAL_TIMEOUT_MS) return SIDECAR_GONE;
    if (cause == ENAMETOOLONG || now_ms() - began > START_TIMEOUT_MS) {
      fprintf(stderr, "tunelet: cannot reach the sidecar through %s: %s\n", dir, strerror(cause));
      return SIDECAR_UNREACHABLE;
    }
    sleep_ms(5);
  }
}

/* Its connection is opened here, so that a failure can still be reported over the launcher's own. */
static void fork_supervisor(const char *dir, long grace_ms, int sidecar) {
  errno = EAGAIN;
  int own = supervisor_count < MAX_SUPERVISORS ? connect_to_sidecar(dir) : -1;
  pid_t pid = own < 0 ? -1 : fork();
  char text[32];
  if (pid == 0) {
    close(sidecar);
    _exit(run_supervisor(own, grace_ms));
  }
  if (pid > 0) supervisors[supervisor_count++] = pid;
  else send_frame(sidecar, 'N', text, (size_t)snprintf(text, sizeof text, "error %d", errno));
  if (own >= 0) close(own);
}

static void reap(void) {
  int status;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    for (size_t index = 0; index < supervisor_count; index++) {
      if (supervisors[index] != pid) continue;
      supervisors[index] = supervisors[--supervisor_count];
      /* A supervisor that was killed has left its programs to this process. */
      if (WIFSIGNALED(status)) signal_descendants(SIGKILL, supervisors, supervisor_count);
      break;
    }
  }
}

int serve(const char *dir) {
  /* The sidecar gets the pod's SIGTERM too, and decides when to save and to stop. */
  signal(SIGTERM, SIG_IGN);
  signal(SIGINT, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  /* The sidecar may be another user, and must be able to delete the folders that a trainable creates. */
  umask(0);
  int sidecar = await_sidecar(dir);
  if (sidecar < 0) return sidecar == SIDECAR_GONE ? 0 : 1;

  struct pollfd watched[] = {{.fd = sidecar, .events = POLLIN}, {.fd = watch_children(), .events = POLLIN}};
  long grace_ms = 0;
  send_frame(sidecar, 'L', NULL, 0);
  for (;;) {
    if (poll(watched, 2, -1) <= 0) continue;
    drain_signals(watched[1].fd);
    reap();
    if (!watched[0].revents) continue;
    struct frame order;
    if (!read_frame(sidecar, &order)) break;
    if (order.type == 'G') grace_ms = atol(order.payload) * 1000;
    if (order.type == 'F') fork_supervisor(dir, grace_ms, sidecar);
    free(order.payload);
  }

  long deadline = now_ms() + grace_ms + SUPERVISOR_TIMEOUT_MS;
  for (reap(); supervisor_count > 0 && now_ms() < deadline; reap()) sleep_ms(5);
  end_descendants();
  return 0;
}
