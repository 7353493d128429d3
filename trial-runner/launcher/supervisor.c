#include "launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT, ERRORS, SIDECAR, EXITS, WATCHED };

/* A command has no rescue save to make, so it gets no longer than at an ordinary stop. */
enum { COMMAND_GRACE_MS = 5000 };

struct supervisor {
  struct pollfd watched[WATCHED];
  pid_t program;
  bool is_host;
  bool killed;
  long grace_ms;
  long deadline; /* 0 while the sidecar is there */
};

/* In the forked child. Returns only on failure, with errno set. */
static void exec_program(const struct frame *request, int output, int errors) {
  char **argv = calloc(request->length + 1, sizeof *argv), *next;
  size_t count = 0;
  sigset_t none;
  if (!argv || dup2(output, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0) return;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (char *field = request->payload; field < request->payload + request->length; field = next) {
    char tag = field[0], *text = field + 1, *equals = strchr(field, '=');
    next = field + strlen(field) + 1;
    if (tag == 'a') argv[count++] = text;
    if (tag == 'c' && chdir(text) < 0) {
      int cause = errno;
      fprintf(stderr, "tunelet: cannot enter %s: %s\n", text, strerror(cause));
      errno = cause;
      return;
    }
    if ((tag == 'd' || tag == 'e') && equals) {
      *equals = '\0';
      setenv(text, equals + 1, tag == 'e');
    }
    if (tag == 'p' && equals) {
      *equals = '\0';
      char *rest = getenv(text), *list;
      if (asprintf(&list, "%s%s%s", equals + 1, rest && *rest ? ":" : "", rest ? rest : "") < 0) return;
      setenv(text, list, true);
    }
  }
  setsid();
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  errno = EINVAL;
  if (count > 0) execvp(argv[0], argv);
}

/* Returns 0, or the errno that kept the program from starting. */
static int start(struct supervisor *supervisor, const struct frame *request) {
  int output[2], errors[2], failure[2], cause = 0;
  if (pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0) return errno;
  supervisor->program = fork();
  if (supervisor->program < 0) return errno;
  if (supervisor->program == 0) {
    exec_program(request, output[1], errors[1]);
    cause = errno;
    write_all(failure[1], &cause, sizeof cause);
    _exit(127);
  }
  close(output[1]);
  close(errors[1]);
  close(failure[1]);
  fcntl(output[0], F_SETFL, O_NONBLOCK);
  fcntl(errors[0], F_SETFL, O_NONBLOCK);
  supervisor->watched[OUTPUT].fd = output[0];
  supervisor->watched[ERRORS].fd = errors[0];
  /* A successful exec closes the pipe with nothing in it. */
  return read(failure[0], &cause, sizeof cause) > 0 ? cause : 0;
}

/* Copies output to the container's log and to the sidecar. Returns whether there was any. */
static bool relay(struct supervisor *supervisor, int stream) {
  char buffer[1 << 16];
  ssize_t count = read(supervisor->watched[stream].fd, buffer, sizeof buffer);
  if (count == 0) supervisor->watched[stream].fd = -1;
  if (count <= 0) return false;
  send_frame(supervisor->watched[SIDECAR].fd, stream == OUTPUT ? 'O' : 'E', buffer, (size_t)count);
  write_all(stream == OUTPUT ? STDOUT_FILENO : STDERR_FILENO, buffer, (size_t)count);
  return true;
}

static void relay_errors(void *supervisor) { relay(supervisor, ERRORS); }

/* A host sees its own socket close, and saves. A signal would only kill its data loaders. */
static void on_sidecar_lost(struct supervisor *supervisor) {
  bool is_shortened = !supervisor->is_host && supervisor->grace_ms > COMMAND_GRACE_MS;
  supervisor->watched[SIDECAR].fd = -1;
  supervisor->deadline = now_ms() + (is_shortened ? COMMAND_GRACE_MS : supervisor->grace_ms);
  if (!supervisor->is_host) signal_descendants(SIGTERM, NULL, 0);
}

static void handle_order(struct supervisor *supervisor) {
  struct frame order;
  if (!read_frame(supervisor->watched[SIDECAR].fd, &order)) {
    on_sidecar_lost(supervisor);
    return;
  }
  if (order.type == 'A') abort_descendants(supervisor->program, relay_errors, supervisor);
  if (order.type == 'T' || order.type == 'K' || order.type == 'A') {
    supervisor->killed = true;
    signal_descendants(order.type == 'T' ? SIGTERM : SIGKILL, NULL, 0);
  }
  if (order.type == 'P') {
    open_permissions(order.payload);
    send_frame(supervisor->watched[SIDECAR].fd, 'P', NULL, 0);
  }
  free(order.payload);
}

/* Returns the program's wait status. */
static int supervise(struct supervisor *supervisor) {
  for (;;) {
    long left = supervisor->deadline ? supervisor->deadline - now_ms() : -1;
    if (supervisor->deadline && left <= 0) return SIGKILL;
    if (poll(supervisor->watched, WATCHED, (int)left) <= 0) continue;
    if (supervisor->watched[OUTPUT].revents) relay(supervisor, OUTPUT);
    if (supervisor->watched[ERRORS].revents) relay(supervisor, ERRORS);
    if (supervisor->watched[SIDECAR].revents) handle_order(supervisor);
    if (!supervisor->watched[EXITS].revents) continue;
    drain_signals(supervisor->watched[EXITS].fd);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == supervisor->program) return status;
    }
  }
}

/* Runs one program for the sidecar, and exits only after all the processes that it started. */
int run_supervisor(int sidecar, long grace_ms) {
  static const char host_mark[] = "\0eTUNELET_SOCKET=";
  struct supervisor supervisor = {.grace_ms = grace_ms};
  struct frame request;
  char outcome[64];
  if (!send_frame(sidecar, 'H', NULL, 0) || !read_frame(sidecar, &request)) return 0;
  for (int index = 0; index < WATCHED; index++) supervisor.watched[index] = (struct pollfd){.fd = -1, .events = POLLIN};
  supervisor.watched[SIDECAR].fd = sidecar;
  supervisor.watched[EXITS].fd = watch_children();
  supervisor.is_host = memmem(request.payload, request.length, host_mark, sizeof host_mark - 1) ||
                   strncmp(request.payload, host_mark + 1, sizeof host_mark - 2) == 0;

  long oom_kills = count_oom_kills();
  int cause = start(&supervisor, &request);
  int status = cause ? 0 : supervise(&supervisor);
  end_descendants();
  while (relay(&supervisor, OUTPUT) || relay(&supervisor, ERRORS)) continue;

  /* The killed process may have been a child, and then the program only shows an exit code. */
  oom_kills = status != 0 && !supervisor.killed ? count_oom_kills() - oom_kills : 0;
  if (cause) snprintf(outcome, sizeof outcome, "error %d", cause);
  else if (WIFSIGNALED(status)) snprintf(outcome, sizeof outcome, "signal %d %ld", WTERMSIG(status), oom_kills);
  else snprintf(outcome, sizeof outcome, "code %d %ld", WEXITSTATUS(status), oom_kills);
  send_frame(sidecar, 'X', outcome, strlen(outcome));
  /* Closing with an order unread would reset the connection, and the sidecar could lose the last frames. */
  while (read(sidecar, outcome, sizeof outcome) > 0) continue;
  return 0;
}
