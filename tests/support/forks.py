"""Starts the command in a process of its own, as a fork of one that has done its imports. That saves seconds."""

import multiprocessing
import os
import subprocess
import sys
import time

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])


class Fork:
    """What the tests use of a `subprocess.Popen`. `stdout` and `stderr` are paths."""

    def __init__(self, arguments, *, cwd, env, stdout, stderr):
        self._arguments = arguments
        self._process = _FORKS.Process(target=_run, args=(arguments, cwd, env, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            self._process.kill()
            raise subprocess.TimeoutExpired(self._arguments, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(arguments, cwd, env, stdout, stderr):
    from firststrike.cli import main

    for number, path in ((1, stdout), (2, stderr)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = ["firststrike", *arguments]
    main()
