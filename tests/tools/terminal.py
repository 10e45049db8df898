"""Runs the command line on a pseudo-terminal, as a person would."""

import fcntl
import os
import select
import struct
import termios

DEADLINE_S = 300  # Only so that a hang ends.


def take_terminal():
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, runner, *arguments, **options):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        streams = {"stdin": slave, "stdout": slave, "stderr": slave} | options
        env = runner.env | {"TERM": "xterm"}
        self.process = runner.start(*arguments, preexec_fn=take_terminal, env=env, **streams)
        self.unread = b""
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def hang_up(self):
        """As when its window is closed."""
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read_more(self):
        assert select.select([self.master], [], [], DEADLINE_S)[0], f"it hangs after {self.unread}"
        try:
            self.unread += os.read(self.master, 4096)
        except OSError:  # The program has closed its end.
            return False
        return True

    def expect(self, text):
        """Waits for a text, and returns what came before it."""
        while text.encode() not in self.unread:
            assert self.read_more(), f"it ended without {text!r}, after {self.unread}"
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode(errors="replace")

    def wait(self):
        while self.read_more():
            pass
        return self.process.wait()
