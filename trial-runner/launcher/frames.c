#include "launcher.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HEADER_BYTES = 5, MAX_PAYLOAD_BYTES = 16 << 20 };

int connect_to_sidecar(const char *dir) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t room = sizeof address.sun_path;
  if ((size_t)snprintf(address.sun_path, room, "%s/launcher.sock", dir) >= room) {
    errno = ENAMETOOLONG;
    return -1;
  }
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
  int cause = errno;
  close(fd);
  errno = cause;
  return -1;
}

bool write_all(int fd, const void *data, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t count = write(fd, (const char *)data + done, length - done);
    if (count >= 0) done += (size_t)count;
    else if (errno != EINTR) return false;
  }
  return true;
}

static bool read_all(int fd, void *data, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t count = read(fd, (char *)data + done, length - done);
    if (count > 0) done += (size_t)count;
    else if (count == 0 || errno != EINTR) return false;
  }
  return true;
}

bool send_frame(int fd, char type, const void *payload, size_t length) {
  char header[HEADER_BYTES] = {type};
  uint32_t size = htonl((uint32_t)length);
  memcpy(header + 1, &size, sizeof size);
  return write_all(fd, header, sizeof header) && write_all(fd, payload, length);
}

bool read_frame(int fd, struct frame *frame) {
  char header[HEADER_BYTES];
  uint32_t size;
  if (!read_all(fd, header, sizeof header)) return false;
  memcpy(&size, header + 1, sizeof size);
  frame->type = header[0];
  frame->length = ntohl(size);
  frame->payload = frame->length <= MAX_PAYLOAD_BYTES ? calloc(frame->length + 1, 1) : NULL;
  if (frame->payload && read_all(fd, frame->payload, frame->length)) return true;
  free(frame->payload);
  return false;
}
