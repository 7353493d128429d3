#include "launcher.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "install") == 0) return install(argv[2]);
  if (argc == 3 && strcmp(argv[1], "serve") == 0) return serve(argv[2]);
  fputs("usage: launcher install DIR | launcher serve DIR\n", stderr);
  return 2;
}
