/*
 * The first process of a trial pod's trainable container. It is static, so the user's image needs nothing of its own.
 *
 * The launcher keeps one connection to the sidecar, and forks a supervisor for each program that the sidecar wants.
 * A supervisor has a connection of its own, so a program whose output is paused delays no other.
 *
 * A frame is one byte of type, four of length (big-endian), and the payload.
 *
 *   launcher to sidecar     L  hello
 *                           N  "error ERRNO": no supervisor could be forked
 *   sidecar to launcher     G  the seconds that programs get once the sidecar has gone
 *                           F  fork a supervisor
 *   supervisor to sidecar   H  hello
 *                           O, E  standard output, standard error
 *                           P  the permissions are open
 *                           X  "code N OOM_KILLS", "signal N OOM_KILLS" or "error ERRNO"; all its processes have gone
 *   sidecar to supervisor   R  the request: NUL-terminated fields that start with c (folder), d (default), e (variable),
 *                              p (a first entry for a list such as PATH) or a (argument)
 *                           T, K  SIGTERM, SIGKILL for the program and all that it started
 *                           A  abort them, so that each Python process prints its stack, and then kill them
 *                           P  a folder to make readable and deletable for every user
 */
#pragma once
#define _GNU_SOURCE

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct frame {
  char type;
  size_t length;
  char *payload; /* NUL-terminated; the caller frees it */
};

/* frames.c */
int connect_to_sidecar(const char *dir);
bool write_all(int fd, const void *data, size_t length);
bool send_frame(int fd, char type, const void *payload, size_t length);
bool read_frame(int fd, struct frame *frame);

/* processes.c */
int watch_children(void);
void drain_signals(int fd);
bool read_text(const char *path, char *text, size_t room);
bool is_descendant(pid_t pid, const pid_t *excluded, size_t excluded_count);
void signal_descendants(int number, const pid_t *excluded, size_t excluded_count);
void end_descendants(void);
long count_oom_kills(void);
long now_ms(void);
void sleep_ms(long ms);

/* stacks.c */
void abort_descendants(pid_t program, void (*relay)(void *), void *context);

/* files.c */
int install(const char *dir);
void open_permissions(const char *dir);

/* supervisor.c */
int run_supervisor(int sidecar, long grace_ms);

/* serve.c */
int serve(const char *dir);
