"""Plays a shell with job control to the command in its arguments, which must copy the terminal's input as cat does."""
import os
import pty
import signal
import sys


def shell(told):
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    job = os.fork()
    if job == 0:
        os.setpgid(0, 0)
        os.tcsetpgrp(0, os.getpid())
        for number in (signal.SIGTTOU, signal.SIGTSTP, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(sys.argv[1], sys.argv[1:])
    status = os.waitpid(job, os.WUNTRACED)[1]
    assert os.WIFSTOPPED(status) and os.WSTOPSIG(status) == signal.SIGTSTP, status
    os.killpg(job, signal.SIGCONT)
    os.write(told, b"!")
    status = os.waitpid(job, os.WUNTRACED)[1]
    os._exit(os.waitstatus_to_exitcode(status) != -signal.SIGINT)


def converse(terminal, word):
    """The terminal echoes the word, and then the program repeats it."""
    os.write(terminal, word + b"\n")
    seen = b""
    while seen.count(word) < 2:
        seen += os.read(terminal, 100)


continued, told = os.pipe()
pid, terminal = pty.fork()
if pid == 0:
    shell(told)
os.close(told)
converse(terminal, b"first")
os.write(terminal, b"\x1a")
assert os.read(continued, 1)
converse(terminal, b"second")
os.write(terminal, b"\x03")
sys.exit(os.waitpid(pid, 0)[1] != 0)
