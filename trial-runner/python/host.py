"""Runs one Python trainable for a Tunelet runner: `python host.py TARGET`. The protocol is in protocol/host.ts."""

import sys

from tunelet_host import ray_modules

# Outside the guard, because multiprocessing's spawned children import this file and then the trainable's module.
ray_modules.install()

if __name__ == "__main__":
    from tunelet_host.request_handler import main

    sys.exit(main(sys.argv[1]))
