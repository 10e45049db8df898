"""Messages, locks and child processes. Nothing here writes to standard output."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[str | Path]


class SetupError(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"error: {cause}\n  remedy: {remedy}")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_main(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except SetupError as error:
        sys.exit(str(error))
    except OSError as error:
        remedy = "check the disk and the permissions; SIXFOLD_BUILD_CACHE moves the fetched tools"
        sys.exit(str(SetupError(str(error), remedy)))
    except KeyboardInterrupt:
        sys.exit(130)


@contextmanager
def locked(folder: Path, waiting: str) -> Iterator[None]:
    """Makes a folder and holds it against other processes, until the block ends or this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not lock_is_free_soon(descriptor):
            say(waiting)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def lock_is_free_soon(descriptor: int) -> bool:
    for _ in range(50):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return True
    return False


def output_of(command: Command) -> str | None:
    """What a command prints, or None if it is missing or fails."""
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return result.stdout


def run_quietly(
    command: Command, failure: SetupError, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> None:
    """Shows the command's output only if it fails."""
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=cwd,
        env=env,
        check=False,
    )
    if result.returncode != 0:
        say(result.stdout.decode(errors="replace").rstrip())
        raise failure
