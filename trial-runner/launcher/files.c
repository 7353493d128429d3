#include "launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool copy_self(const char *path) {
  char buffer[1 << 16];
  ssize_t count;
  int from = open("/proc/self/exe", O_RDONLY);
  if (from < 0) return false;
  int to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
  if (to < 0) return false;
  while ((count = read(from, buffer, sizeof buffer)) > 0) {
    if (!write_all(to, buffer, (size_t)count)) return false;
  }
  return count == 0 && fchmod(to, 0755) == 0 && close(to) == 0;
}

/* Copies to a temporary name first, so that the other container never starts a half-written program. */
int install(const char *dir) {
  char draft[PATH_MAX], path[PATH_MAX];
  snprintf(draft, sizeof draft, "%s/.launcher", dir);
  snprintf(path, sizeof path, "%s/launcher", dir);
  if (copy_self(draft) && rename(draft, path) == 0) return 0;
  fprintf(stderr, "tunelet: cannot install %s: %s\n", path, strerror(errno));
  return 1;
}

/* A failure is ignored: the folder itself belongs to the sidecar, and some mounts have no permissions. */
static int open_entry(const char *path, const struct stat *entry, int kind, struct FTW *place) {
  (void)place;
  if (kind == FTW_D) chmod(path, (entry->st_mode & 07777) | 0777);
  if (kind == FTW_F) chmod(path, (entry->st_mode & 07777) | 0444);
  return 0;
}

void open_permissions(const char *dir) { nftw(dir, open_entry, 16, FTW_PHYS); }
